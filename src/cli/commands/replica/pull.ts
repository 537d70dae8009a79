import { findSession } from '../../../launch/find-session.ts';
import { offerSavedFiles } from '../../../launch/from-replica.ts';
import { findInReplica, readHistories } from '../../../replica/catalog.ts';
import { requireReplica } from '../../../replica/config.ts';
import { pull as pullSession, pullWork } from '../../../replica/pull.ts';
import { openReplica, type Replica } from '../../../replica/replica.ts';
import type { PullResult } from '../../../replica/results.ts';
import { describeFork } from '../../../replica/wording.ts';
import { ensureBackupDir } from '../../../store/backup-dir.ts';
import { folderFor } from '../../../store/sessions.ts';
import { explain, hasCode, usageError } from '../../../system/errors.ts';
import { abbreviateHome } from '../../../system/fs/paths.ts';
import { totalBytes } from '../../../system/fs/tree.ts';
import { count, formatBytes } from '../../../system/text/format.ts';
import { printable } from '../../../system/text/plain.ts';
import { startProgress } from '../../../system/text/progress.ts';
import { defineCommand, type Lines } from '../../command.ts';
import { textOption } from '../../common-options.ts';
import type { Style } from '../../output.ts';

type Outcome = PullResult & { savedFiles?: string };

export const pull = defineCommand({
  usage: 'pull [session]',
  summary: 'Fetch what this machine lacks of a session',
  examples: [
    ['$0 replica pull 3f2a', 'Fetch one session'],
    ['$0 replica pull 3f2a --branch 9c41d07be2', 'Switch to the branch that another machine wrote'],
  ],
  options: (parser) =>
    parser
      .positional('session', { type: 'string', describe: "An id or its start. Default: this folder's latest" })
      .option('all', { type: 'boolean', describe: 'Every session in the replica' })
      .option('branch', textOption('Which branch to take, if the session went on at several machines')),
  async run({ session, all, branch }, context): Promise<Outcome[]> {
    if (all && (session || branch)) throw usageError('--all takes no session and no --branch.', 'Give one of them.');
    const settings = await context.settings();
    const replica = await openReplica(requireReplica(settings));
    await replica.privateKey();
    ensureBackupDir(settings.backupDir);
    if (all) return pullAll(replica, settings.backupDir);
    const wanted = session ?? (await findSession(undefined, context).then(({ id }) => id, needsSession));
    const progress = startProgress('Fetching', 0);
    const options = { branch, onStart: progress.extend, onProgress: progress.advance };
    const results: Outcome[] = await pullWork(
      replica,
      settings.backupDir,
      await findInReplica(replica, wanted),
      options,
    ).finally(progress.stop);
    const [first] = results;
    if (first && hasArrived(first))
      first.savedFiles = await offerSavedFiles(await folderFor(settings.backupDir, first.sessionId), context.cwd);
    return results;
  },
  show(outcomes, style) {
    const arrived = outcomes.filter(hasArrived);
    const id = arrived.length === 1 || outcomes[0]?.savedFiles ? arrived[0]?.sessionId : 'SESSION';
    const isAllWell = outcomes.every(({ outcome, problem }) => outcome !== 'diverged' && !problem);
    return [
      arrived.length > 0 &&
        `Fetched ${count(arrived.length, 'session')} (${formatBytes(totalBytes(arrived))}, compressed).`,
      arrived.length === 0 && isAllWell && 'There was nothing new to fetch.',
      ...outcomes.flatMap((outcome) => remarksOn(outcome, style)),
      arrived.length > 0 && `To go on, in the project's folder: claude-safe --resume ${id}`,
      outcomes[0]?.savedFiles && printable(outcomes[0].savedFiles),
    ];
  },
  exitCode: (outcomes) => (outcomes.some(({ problem }) => problem) ? 1 : 0),
});

async function pullAll(replica: Replica, backupDir: string): Promise<PullResult[]> {
  const histories = await readHistories(replica, '');
  const progress = startProgress('Fetching', histories.size);
  const results: PullResult[] = [];
  try {
    for (const [sessionId, history] of histories) {
      const folder = await folderFor(backupDir, sessionId);
      const failed = (error: unknown): PullResult => {
        // A fault of the store would meet every other session too.
        if (hasCode(error, 'STORE_UNAVAILABLE')) throw error;
        return {
          sessionId,
          folder: folder.path,
          outcome: 'failed',
          bytes: 0,
          otherBranches: [],
          replaced: [],
          problem: explain(error),
        };
      };
      results.push(await pullSession(replica, folder, history).catch(failed));
      progress.advance(1);
    }
  } finally {
    progress.stop();
  }
  return results;
}

function hasArrived({ outcome }: PullResult): boolean {
  return outcome === 'fetched' || outcome === 'updated';
}

function remarksOn({ sessionId, folder, outcome, otherBranches, replaced, problem }: PullResult, style: Style): Lines {
  return [
    problem !== null &&
      style.red(`${outcome === 'failed' ? `${sessionId} was not fetched. ` : ''}${printable(problem)}`),
    otherBranches.length > 0 && style.yellow(describeFork(sessionId, otherBranches)),
    replaced.length > 0 &&
      `${count(replaced.length, 'local file')} had to be replaced, and can be found in ${printable(abbreviateHome(folder))}/transcript/replaced.`,
  ];
}

function needsSession(error: unknown): never {
  if (!hasCode(error, 'NO_SESSION')) throw error;
  throw usageError(
    'No session has run in this folder.',
    'Name one, or give --all. "claude-safe replica list" shows them.',
  );
}
