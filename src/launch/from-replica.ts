// Going on with a session that last ran on another machine.

import { isUuid } from '../claude/session-id.ts';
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
    await fetchSession(
      config,
      { session, backupDir: settings.backupDir },
      isHere || !isUuid(session) ? CHECK_MS : SEARCH_MS,
    );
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

/** If the session has just come from the replica, makes it one of this folder, and gives what to say about it. */
export async function receiveFromReplica(folder: SessionFolder, settings: Settings, cwd: string): Promise<string[]> {
  const config = replicaOf(settings);
  const pulled = config && (await readLedger(folder, config.url))?.pulled;
  if (!pulled || (await readManifest(folder))?.purgedAt) return [];
  const path = (await findTranscript(folder.sessionId))?.path;
  if (!path || !statIfExists(path)) {
    const { restoreSession } = await import('../transcripts/restore.ts');
    await restoreSession(folder, { cwd, movesTo: cwd, isOpening: true });
  }
  const offer = await offerSavedFiles(folder);
  return [
    [`Fetched session ${folder.sessionId.slice(0, 8)} from the replica.`, pulled.problem, offer]
      .filter(Boolean)
      .join(' '),
  ];
}

/** What to say of the uncommitted files that the session last saved, if it had any. */
export async function offerSavedFiles(folder: SessionFolder): Promise<string | undefined> {
  const { listStates } = await import('../worktree/states.ts');
  const state = (await listStates(folder)).findLast(({ isUndo }) => !isUndo);
  if (!state?.files.length) return undefined;
  const them = state.files.length === 1 ? 'it' : 'them';
  return `It had ${count(state.files.length, 'uncommitted file')}. To put ${them} into the project: claude-safe files restore ${state.id}`;
}
