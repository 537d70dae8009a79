import { isObject } from '../../system/fs/json-file.ts';
import { HOUR_MS } from '../../system/time.ts';
import { versionHas } from '../versions.ts';
import type { Invocation } from './arguments.ts';
import { settingsInForce } from './settings-files.ts';

const WATCHDOG = 'CLAUDE_CODE_RETRY_WATCHDOG';
export const RETRY_WAIT = `${WATCHDOG}_MAX_WAIT_MS`;

/** The variables that make Claude Code wait out overloads and limits. None if the user has a say of their own in that. */
export async function retryVariables(
  version: string | undefined,
  invocation: Invocation,
  hours: number,
): Promise<Record<string, string>> {
  const settings = await settingsInForce(invocation);
  // What a run of ours has left in the environment is not the user's.
  const inherited = process.env.CLAUDE_SAFE_RUN_RETRIES ? {} : process.env;
  const isUsers = [inherited, ...settings.map(({ env }) => env)]
    .filter(isObject)
    .flatMap(Object.keys)
    .some((name) => name.startsWith(WATCHDOG) || name === 'CLAUDE_CODE_MAX_RETRIES');
  if (isUsers || !versionHas(version, 'retryWatchdog')) return {};
  // The last tells our shell prefix to keep the others from the user's commands.
  return {
    [WATCHDOG]: '1',
    [RETRY_WAIT]: String(Math.round(hours * HOUR_MS)),
    CLAUDE_SAFE_RUN_RETRIES: '1',
  };
}
