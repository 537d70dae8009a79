import { versionHas } from '../versions.ts';
import type { Invocation } from './arguments.ts';
import { isTurnedOn } from './environment.ts';
import { settingsInForce, variablesInForce } from './settings-files.ts';

/**
 * Whether the user has told Claude Code to keep no record of this session, by a flag, a variable or a setting.
 * We then keep none either. A running session has the answer in `run.keepsHistory`.
 */
export async function asksForNoHistory(invocation: Invocation, version: string | undefined): Promise<boolean> {
  if (invocation.hasNoPersistenceFlag) return true;
  const settings = await settingsInForce(invocation);
  if (isTurnedOn(variablesInForce(settings).CLAUDE_CODE_SKIP_PROMPT_HISTORY)) return true;
  const zeroDaysMeansNone = version !== undefined && !versionHas(version, 'refusesZeroCleanupDays');
  return zeroDaysMeansNone && Object.assign({}, ...settings).cleanupPeriodDays === 0;
}
