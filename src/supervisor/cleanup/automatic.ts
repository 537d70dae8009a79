import { forgetDeadRuns } from '../../store/runs.ts';
import { listSavedSessions } from '../../store/sessions.ts';
import { explain } from '../../system/errors.ts';
import type { Run } from '../run.ts';
import { expire, inactiveSince, pruneSessions } from './prune.ts';

export const DAY_MS = 86_400_000;

/** The clean-up that each run does once. */
export async function cleanUpUnasked({ settings, log, messages }: Run): Promise<void> {
  try {
    const cutoff = Date.now() - settings.cleanupAfterDays * DAY_MS;
    await forgetDeadRuns();
    const sessions = await listSavedSessions(settings.backupDir);
    const old = settings.autoCleanup ? inactiveSince(sessions, cutoff) : [];
    const { removals } = await pruneSessions(old, { isDryRun: false, takesLastCopy: false });
    removals.push(...(await expire(sessions, cutoff, false)));
    if (removals.length > 0) log.info({ removals }, 'cleaned up');
  } catch (error) {
    messages.tell(`Old files were not cleaned up. ${explain(error)}`);
  }
}
