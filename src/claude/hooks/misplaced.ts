import { isObject } from '../../system/fs/json-file.ts';
import { ownSettingsFiles, readSettings } from '../cli/settings-files.ts';

export type MisplacedHook = { event: 'PostCompact' | 'PostClear'; file: string };

/** Hooks in Claude Code's settings that people write to bring text back after a reset, and that cannot. */
export async function findMisplacedHooks(cwd: string): Promise<MisplacedHook[]> {
  const found: MisplacedHook[] = [];
  for (const file of ownSettingsFiles(cwd)) {
    const { hooks } = await readSettings(file);
    for (const event of ['PostCompact', 'PostClear'] as const)
      if (isObject(hooks) && hooks[event]) found.push({ event, file });
  }
  return found;
}
