// Going on with a session that last ran on another machine.

import { findTranscript } from '../claude/transcript/files.ts';
import { type ReplicaConfig, replicaOf } from '../replica/config.ts';
import { readLedger } from '../replica/ledger.ts';
import { type News, ReplicaWorker } from '../replica/worker.ts';
import type { Settings } from '../settings/schema.ts';
import { readManifest } from '../store/manifest.ts';
import { liveRuns } from '../store/runs.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { findSavedSession } from '../store/sessions.ts';
import { explain, hasCode, SafeError } from '../system/errors.ts';
import { statIfExists } from '../system/fs/stamp.ts';
import { count } from '../system/text/format.ts';
import { startProgress } from '../system/text/progress.ts';
import { warn } from '../system/text/stdio.ts';
import { withTimeout } from '../system/time.ts';

/** How long the store has to say whether it knows more of a session that could be resumed without it. */
const CHECK_MS = 3000;
/** The same for a session that only the store can have. */
const SEARCH_MS = 20_000;

/** Fetches what the replica has of the session that `--resume` names. A failure is told, and never stops the resume. */
export async function fetchBeforeResume(session: string, settings: Settings): Promise<void> {
  try {
    const config = replicaOf(settings);
    const [saved] = await findSavedSession(settings.backupDir, session);
    const isHere = saved !== undefined || (await findTranscript(session)) !== undefined;
    if (!config || saved?.manifest?.purgedAt || (await liveRuns(session)).length > 0) return;
    // Without the key, only a session that cannot be resumed at all is worth the question.
    if (isHere && !config.identityFile) return;
    await fetchSession(config, { session, backupDir: settings.backupDir }, isHere ? CHECK_MS : SEARCH_MS);
  } catch (error) {
    if (!hasCode(error, 'NOT_IN_REPLICA'))
      warn(`Session ${session} was not fetched from the replica. ${explain(error)}`);
  }
}

async function fetchSession(
  config: ReplicaConfig,
  input: { session: string; backupDir: string },
  limitMs: number,
): Promise<void> {
  const worker = new ReplicaWorker(config);
  const progress = startProgress('Fetching the session', 0);
  let noteAnswer = (): void => {};
  const answered = new Promise<void>((resolve) => {
    noteAnswer = resolve;
  });
  const pulling = worker.run('pull', input, ({ more = 0, done = 0 }: News) => {
    noteAnswer();
    progress.extend(more);
    progress.advance(done);
  });
  try {
    if (
      !(await withTimeout(
        limitMs,
        Promise.race([answered, pulling]).then(() => true),
      ))
    )
      throw new SafeError('STORE_UNAVAILABLE', `The store did not answer within ${limitMs / 1000} s.`, {
        hint: `To wait for it: claude-safe replica pull ${input.session}`,
      });
    await pulling;
  } finally {
    progress.stop();
    worker.stop();
  }
}

/** `notice` is for the user. `filesOffer` is set if the session's uncommitted work is not in this folder. */
export type Arrival = { notice: string; filesOffer: string | undefined };

/** If the session has just come from the replica, makes it one of this folder, and gives what to say about it. */
export async function receiveFromReplica(
  folder: SessionFolder,
  settings: Settings,
  cwd: string,
): Promise<Arrival | undefined> {
  const config = replicaOf(settings);
  const pulled = config && (await readLedger(folder, config.url))?.pulled;
  if (!pulled || (await readManifest(folder))?.purgedAt) return undefined;
  const path = (await findTranscript(folder.sessionId))?.path;
  if (!path || !statIfExists(path)) {
    const { restoreSession } = await import('../transcripts/restore.ts');
    await restoreSession(folder, { cwd, movesTo: cwd, isOpening: true });
  }
  const filesOffer = await offerSavedFiles(folder, cwd);
  const sentences = [`Session ${folder.sessionId.slice(0, 8)} came from the replica.`, pulled.problem, filesOffer];
  return { notice: sentences.filter(Boolean).join(' '), filesOffer };
}

/** What to say of the uncommitted files that the session last saved, unless the worktree around `cwd` has them all. */
export async function offerSavedFiles(folder: SessionFolder, cwd: string): Promise<string | undefined> {
  const absent = await (await import('../worktree/absent.ts')).findAbsentFiles(folder, cwd);
  if (!absent) return undefined;
  const them = absent.amount === 1 ? 'it' : 'them';
  return `It had ${count(absent.amount, 'uncommitted file')} that this folder lacks, or has in another version. To bring ${them} here: claude-safe files restore ${absent.stateId}`;
}
