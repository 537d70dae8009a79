import { isObject } from '../../system/fs/json-file.ts';
import { HOUR_MS } from '../../system/time.ts';
import { claudeSettingsFile } from '../paths.ts';
import { versionHas } from '../versions.ts';
import { readSettings } from './policy.ts';

const WATCHDOG = 'CLAUDE_CODE_RETRY_WATCHDOG';
export const RETRY_WAIT = `${WATCHDOG}_MAX_WAIT_MS`;

/** The variables that make Claude Code wait out overloads and limits. None if the user has a say of their own in that. */
export async function retryVariables(
  version: string | undefined,
  env: NodeJS.ProcessEnv,
  hours: number,
): Promise<Record<string, string>> {
  const { env: inSettings } = await readSettings(claudeSettingsFile());
  const names = [...Object.keys(env), ...Object.keys(isObject(inSettings) ? inSettings : {})];
  const isUsers =
    !env.CLAUDE_SAFE_RUN_RETRIES &&
    names.some((name) => name.startsWith(WATCHDOG) || name === 'CLAUDE_CODE_MAX_RETRIES');
  if (isUsers || !versionHas(version, 'retryWatchdog')) return {};
  // The last tells our shell prefix to keep the others from the user's commands.
  return {
    [WATCHDOG]: '1',
    [RETRY_WAIT]: String(Math.round(hours * HOUR_MS)),
    CLAUDE_SAFE_RUN_RETRIES: '1',
  };
}
