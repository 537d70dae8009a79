import { join } from 'node:path';
import { isObject } from '../../system/fs/json-file.ts';
import { readSettings } from '../cli/policy.ts';
import { claudeSettingsFile } from '../paths.ts';

export type MisplacedHook = { event: 'PostCompact' | 'PostClear'; file: string };

/** Hooks in Claude Code's settings that people write to bring text back after a reset, and that cannot. */
export async function findMisplacedHooks(cwd: string): Promise<MisplacedHook[]> {
  const files = new Set([
    claudeSettingsFile(),
    ...['settings.json', 'settings.local.json'].map((name) => join(cwd, '.claude', name)),
  ]);
  const found: MisplacedHook[] = [];
  for (const file of files) {
    const { hooks } = await readSettings(file);
    for (const event of ['PostCompact', 'PostClear'] as const)
      if (isObject(hooks) && hooks[event]) found.push({ event, file });
  }
  return found;
}
