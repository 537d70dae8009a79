import { findBackedUpSession } from '../../launch/find-session.ts';
import { withReplicaCheck } from '../../replica/other-copy.ts';
import {
  expire,
  finishDeletions,
  inactiveSince,
  type Kept,
  pruneSessions,
  removeTasksOf,
} from '../../retention/prune.ts';
import { listSavedSessions } from '../../store/sessions.ts';
import { usageError } from '../../system/errors.ts';
import { abbreviateHome } from '../../system/fs/paths.ts';
import { totalBytes } from '../../system/fs/tree.ts';
import { count, formatBytes } from '../../system/text/format.ts';
import { oneLine } from '../../system/text/plain.ts';
import { DAY_MS } from '../../system/time.ts';
import { defineCommand } from '../command.ts';
import { textOption } from '../common-options.ts';
import { parseAge } from '../parse-age.ts';

export const command = defineCommand({
  usage: 'prune [session]',
  examples: [
    ['$0 prune', 'Remove old recordings, and the old output of ended commands'],
    ['$0 prune --older-than 30d --dry-run', 'Show which old sessions would be removed too'],
    ['$0 prune 3f2a', "Remove one session's folder"],
  ],
  options: (parser) =>
    parser
      .positional('session', { type: 'string', describe: 'Remove this session, even if its backup is the last copy' })
      .option('older-than', textOption('Also remove sessions idle this long: 12h, 30d, 8w'))
      .option('purged', { type: 'boolean', describe: 'Remove the sessions that you deleted with "claude purge"' })
      .option('force', { type: 'boolean', describe: 'With --older-than, also backups that are the last copy' })
      .option('dry-run', { type: 'boolean', describe: 'Only show what would be removed' }),
  async run({ session, olderThan, purged, force = false, dryRun: isDryRun = false }, context) {
    if ([session, olderThan, purged].filter(Boolean).length > 1)
      throw usageError('A session, --older-than and --purged cannot be used together.', 'Give one of them.');
    // We print eight characters of an id, and no age is that long.
    if (session && session.length < 8 && /^\d+(\.\d+)?\s*([g-z][a-z]*|d|days?)?$/i.test(session))
      throw usageError(
        `"${session}" reads as an age, and may also start a session's id.`,
        `For an age: claude-safe prune --older-than ${session}. For a session, give more of its id.`,
      );
    if (session || purged) {
      const saved = purged
        ? (await listSavedSessions((await context.settings()).backupDir)).filter(({ manifest }) => manifest?.purgedAt)
        : (await findBackedUpSession(session, context)).savedWithMoves;
      const { removals, kept } = await pruneSessions(saved, { isDryRun, takesLastCopy: true });
      const tasks = purged
        ? await removeTasksOf(
            removals.map(({ name }) => name),
            isDryRun,
          )
        : [];
      return { dryRun: isDryRun, removed: [...removals, ...tasks], kept, refused: kept.length > 0 };
    }
    const { backupDir, cleanupAfterDays } = await context.settings();
    const cutoff = Date.now() - (olderThan === undefined ? cleanupAfterDays * DAY_MS : parseAge(olderThan));
    const sessions = await listSavedSessions(backupDir);
    const { removals, kept } = await withReplicaCheck(await context.settings(), (isInReplica) =>
      pruneSessions(olderThan === undefined ? [] : inactiveSince(sessions, cutoff), {
        isDryRun,
        takesLastCopy: force,
        isInReplica,
      }),
    );
    removals.push(...(await finishDeletions(backupDir, Date.now(), isDryRun)));
    const left = sessions.filter(({ folder }) => !removals.some(({ name }) => name === folder.sessionId));
    return {
      dryRun: isDryRun,
      removed: [...removals, ...(await expire(left, cutoff, { isDryRun, takesUnreported: olderThan !== undefined }))],
      kept,
      refused: false,
    };
  },
  show({ dryRun, removed, kept }, style) {
    const total =
      removed.length === 0
        ? 'Nothing to remove.'
        : `${dryRun ? 'Would free' : 'Freed'} ${formatBytes(totalBytes(removed))}.`;
    return [
      ...removed.map(
        ({ kind, name, bytes }) =>
          `${dryRun ? 'Would remove' : 'Removed'} ${kind === 'task' ? 'the output of command' : kind} ${oneLine(abbreviateHome(name))} (${formatBytes(bytes)})`,
      ),
      ...describeKept(kept, dryRun).map(style.yellow),
      total,
    ].join('\n');
  },
  exitCode: ({ refused }) => (refused ? 1 : 0),
});

/** One line, however many there are. `--json` names each session. */
function describeKept(kept: Kept[], isDryRun: boolean): string[] {
  const verb = isDryRun ? 'Would keep' : 'Kept';
  if (kept.length <= 1) return kept.map(({ sessionId, reason }) => `${verb} session ${sessionId}: ${reason}.`);
  const reasons = [...new Set(kept.map(({ reason }) => reason))].map(
    (reason) => `${kept.filter((each) => each.reason === reason).length} where ${reason}`,
  );
  return [`${verb} ${count(kept.length, 'session')} (${formatBytes(totalBytes(kept))}): ${reasons.join(', ')}.`];
}
