import { findBackedUpSession } from '../../../launch/find-session.ts';
import { hasSomethingToSend, lagOf } from '../../../replica/backlog.ts';
import { requireReplica } from '../../../replica/config.ts';
import { Pusher } from '../../../replica/push.ts';
import { openReplica } from '../../../replica/replica.ts';
import type { PushResult } from '../../../replica/results.ts';
import { describeBehind, describeFork } from '../../../replica/wording.ts';
import type { SessionFolder } from '../../../store/session-folder.ts';
import { listSavedSessions } from '../../../store/sessions.ts';
import { explain, hasCode, usageError } from '../../../system/errors.ts';
import { totalBytes } from '../../../system/fs/tree.ts';
import { count, formatBytes } from '../../../system/text/format.ts';
import { printable } from '../../../system/text/plain.ts';
import { startProgress } from '../../../system/text/progress.ts';
import { type CommandContext, defineCommand } from '../../command.ts';
import { sessionArgument } from '../../session-argument.ts';

type Outcome = PushResult & { sessionId: string; error: string | null };

export const push = defineCommand({
  usage: 'push [session]',
  summary: 'Send what the replica lacks of a backup',
  examples: [['$0 replica push --all', 'Send every backup on this machine']],
  options: (parser) =>
    parser
      .positional('session', sessionArgument)
      .option('all', { type: 'boolean', describe: 'Every session of every project' }),
  async run({ session, all }, context) {
    if (session && all) throw usageError('--all cannot be used with a session.', 'Give one or the other.');
    const replica = await openReplica(requireReplica(await context.settings()));
    await replica.publicKey();
    const folders = all ? await everyFolder(context) : [(await findBackedUpSession(session, context)).folder];
    let behindBytes = 0;
    for (const folder of folders) behindBytes += (await lagOf(folder, replica.url)).behindBytes;
    const progress = startProgress('Sending', behindBytes);
    const outcomes: Outcome[] = [];
    try {
      for (const folder of folders) {
        const outcome = await new Pusher(replica, folder).push({ checks: true, onProgress: progress.advance }).then(
          (result) => ({ ...result, error: null }),
          (error: unknown) => {
            // A fault of the store would meet every other session too.
            if (!all || hasCode(error, 'STORE_UNAVAILABLE')) throw error;
            return { segments: 0, bytes: 0, otherBranches: [], isBehind: false, error: explain(error) };
          },
        );
        outcomes.push({ sessionId: folder.sessionId, ...outcome });
      }
    } finally {
      progress.stop();
    }
    return outcomes;
  },
  show(outcomes, style) {
    const sent = outcomes.filter(({ segments }) => segments > 0);
    return [
      sent.length > 0
        ? `Sent ${count(sent.length, 'session')} (${formatBytes(totalBytes(sent))}, compressed).`
        : 'There was nothing new to send.',
      ...outcomes.flatMap(({ sessionId, error, otherBranches, isBehind }) => {
        if (error) return style.red(`${sessionId} was not sent. ${printable(error)}`);
        if (isBehind) return style.yellow(describeBehind(sessionId));
        return otherBranches.length > 0 ? style.yellow(describeFork(sessionId, otherBranches)) : [];
      }),
    ].join('\n');
  },
  exitCode: (outcomes) => (outcomes.some(({ error }) => error) ? 1 : 0),
});

/** Of a session with several folders, the one that is in use. What the user has purged is never sent unasked. */
async function everyFolder(context: CommandContext): Promise<SessionFolder[]> {
  const saved = await listSavedSessions((await context.settings()).backupDir);
  const latest = new Map(saved.toReversed().map((each) => [each.folder.sessionId, each]));
  return [...latest.values()]
    .reverse()
    .flatMap(({ folder, manifest }) => (hasSomethingToSend(folder) && !manifest?.purgedAt ? folder : []));
}
