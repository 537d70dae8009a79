import { markFinished } from '../../../replica/backlog.ts';
import { findInReplica, removeFromReplica } from '../../../replica/catalog.ts';
import { requireReplica } from '../../../replica/config.ts';
import { removeLedger } from '../../../replica/ledger.ts';
import { openReplica } from '../../../replica/replica.ts';
import { liveRuns } from '../../../store/runs.ts';
import { findSavedSession } from '../../../store/sessions.ts';
import { SafeError, usageError } from '../../../system/errors.ts';
import { formatBytes } from '../../../system/text/format.ts';
import { defineCommand } from '../../command.ts';

export const rm = defineCommand({
  usage: 'rm <session>',
  summary: 'Delete a session from the replica',
  examples: [['$0 replica rm 3f2a', 'The backup on this machine stays']],
  options: (parser) =>
    parser.positional('session', { type: 'string', demandOption: true, describe: 'An id or its start' }),
  async run({ session }, context) {
    if (!session) throw usageError('Give the id of the session to delete.', '"claude-safe replica list" shows them.');
    const settings = await context.settings();
    const replica = await openReplica(requireReplica(settings));
    const { sessionId } = await findInReplica(replica, session);
    if ((await liveRuns(sessionId)).length > 0)
      throw new SafeError('LIVE_SESSION', `Session ${sessionId} is running, and would be sent again at once.`, {
        hint: 'Exit it first.',
      });
    const removed = await removeFromReplica(replica, sessionId);
    const saved = await findSavedSession(settings.backupDir, sessionId);
    for (const { folder } of saved)
      await Promise.all([markFinished(folder, replica.url), removeLedger(folder, replica.url)]);
    return { sessionId, ...removed, hasLocalBackup: saved.length > 0 };
  },
  show: ({ sessionId, bytes, hasLocalBackup }) => [
    `Deleted session ${sessionId} from the replica (${formatBytes(bytes)}).`,
    hasLocalBackup && 'Its backup here stays, and is sent again if you resume or push the session.',
  ],
});
