import { stat } from 'node:fs/promises';
import type { Run } from '../feature/run.ts';
import { MANY_TASKS } from '../registry/recent.ts';
import { listTaskKeys } from '../registry/registry.ts';
import { forgetDeadRuns } from '../store/runs.ts';
import { seemsLinked, updateSecondHome } from '../store/second-home.ts';
import { listSavedSessions } from '../store/sessions.ts';
import { explain, ifExists } from '../system/errors.ts';
import { writeDurably } from '../system/fs/durable.ts';
import { stateDir } from '../system/fs/paths.ts';
import { DAY_MS } from '../system/time.ts';
import { expire, finishDeletions, inactiveSince, pruneSessions } from './prune.ts';

/** With so many sessions a round takes long enough to delay the end of a short run, so it is done once a day. */
const MANY_SESSIONS = 100;

/** The clean-up that runs do by themselves. */
export async function cleanUpUnasked({ settings, log, messages }: Run): Promise<void> {
  try {
    await forgetDeadRuns();
    const stamp = stateDir('cleaned');
    if (((await ifExists(stat(stamp)))?.mtimeMs ?? 0) > Date.now() - DAY_MS) return;
    const cutoff = Date.now() - settings.cleanupAfterDays * DAY_MS;
    const sessions = await listSavedSessions(settings.backupDir);
    if (sessions.length > MANY_SESSIONS || listTaskKeys().length > MANY_TASKS) await writeDurably(stamp, '');
    const old = settings.autoCleanup ? inactiveSince(sessions, cutoff) : [];
    const { removals } = await pruneSessions(old, { isDryRun: false, takesLastCopy: false });
    removals.push(...(await expire(sessions, cutoff, { isDryRun: false, takesUnreported: false })));
    // Waiting a day makes sure that the user deleted only the backup, and was not deleting all of ~/.claude.
    removals.push(...(await finishDeletions(settings.backupDir, Date.now() - DAY_MS, false)));
    // This covers the backups of earlier releases, and what a command or a killed run wrote last.
    for (const { folder, manifest } of sessions) if (manifest && !seemsLinked(folder)) await updateSecondHome(folder);
    if (removals.length > 0) log.info({ removals }, 'cleaned up');
  } catch (error) {
    messages.tell(`Old files were not cleaned up. ${explain(error)}`);
  }
}
