import { existsSync } from 'node:fs';
import { realpath, stat, utimes } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { processWithSession } from '../claude/cli/open-sessions.ts';
import { projectsDir } from '../claude/paths.ts';
import { findTranscript, projectDirFor } from '../claude/transcript/files.ts';
import { withCompaction } from '../claude/transcript/made-up-summary.ts';
import { type Fault, repairLines } from '../claude/transcript/repair.ts';
import { readManifest, updateManifest } from '../store/manifest.ts';
import { liveRuns } from '../store/runs.ts';
import { lockDir, type SessionFolder } from '../store/session-folder.ts';
import { readIndex } from '../store/transcript-index.ts';
import { ifExists, SafeError } from '../system/errors.ts';
import { copyDurably, makePrivateDir, writeDurably, writeLines } from '../system/fs/durable.ts';
import { withLock } from '../system/fs/lock.ts';
import { mayBeUnmounted } from '../system/fs/mounts.ts';
import { stampOf } from '../system/fs/stamp.ts';
import { listFiles } from '../system/fs/tree.ts';
import { backUp } from './backup.ts';
import { healthOf } from './health.ts';
import { recentSessions, timeForRestored } from './recent-sessions.ts';
import { relocate } from './relocate.ts';
import { restoreSideFiles } from './restore-side-files.ts';
import { fullestHistory, historyAt, type Source, withoutUnusedRollbacks } from './restore-source.ts';
import { hasContentOf } from './saved-file.ts';
import { findSnapshot } from './snapshots.ts';

export type RestoreOptions = {
  cwd: string;
  snapshotId?: string;
  to?: string;
  repair?: boolean;
  /** Ends the history with a compaction that has this for its summary. */
  summary?: string;
  /** The session's folders in backup dirs that it used before, oldest first. */
  earlierFolders?: SessionFolder[];
  /** A copy of the session's folder that is not ours, such as one on a stick. It is only read. */
  from?: SessionFolder;
  /** True if the session is about to be resumed, so that it may become the one that `--continue` opens. */
  isOpening?: boolean;
  /** The working folder to move the session to. Without it, `impliedMove` decides. */
  movesTo?: string;
};

export type RestoreResult = {
  sessionId: string;
  path: string;
  bytes: number;
  snapshot: string | null;
  sideFiles: number;
  /** The snapshot, or with `to` the file, that holds what was replaced. */
  replaced: { snapshot: string } | { file: string } | null;
  repairs: Fault[];
  /** False if the transcript already had exactly the restored content. */
  changed: boolean;
  /** The session's former working folder, if the restore has moved it. */
  movedFrom: string | null;
  /** The session's working folder, if that does not exist and the session was not moved. */
  missingFolder: string | null;
};

export async function restoreSession(folder: SessionFolder, options: RestoreOptions): Promise<RestoreResult> {
  const { from = folder, snapshotId, cwd } = options;
  if (snapshotId !== undefined) findSnapshot(await readIndex(from), snapshotId);
  const ranIn = (await readManifest(folder))?.cwd;
  const movesTo = options.movesTo ?? impliedMove(ranIn, options);
  if (movesTo) await withLockIfClosed(folder, () => relocate(folder, movesTo));
  const place = await transcriptPlace(movesTo ? folder : from, cwd, options.from !== undefined && !movesTo);
  const outcome =
    options.to && !(await isSameFile(options.to, place))
      ? await writeCopy(folder, place, options.to, options)
      : await withLockIfClosed(folder, () => restoreInPlace(folder, place, options));
  return {
    sessionId: folder.sessionId,
    bytes: (await stat(outcome.path)).size,
    snapshot: snapshotId ?? null,
    movedFrom: (movesTo && movesTo !== ranIn && ranIn) || null,
    missingFolder: !movesTo && !options.to && ranIn && !existsSync(ranIn) ? ranIn : null,
    ...outcome,
  };
}

type Outcome = Omit<RestoreResult, 'sessionId' | 'bytes' | 'snapshot' | 'movedFrom' | 'missingFolder'>;

/**
 * A plain restore moves a session to `cwd` if its folder was renamed or deleted, so that it can be resumed. A repair, a
 * rollback or a copy never moves it, and neither does a restore while its disk may only be unmounted.
 */
function impliedMove(ranIn: string | undefined, options: RestoreOptions): string | undefined {
  const isPlain = !options.to && !options.repair && options.snapshotId === undefined && options.summary === undefined;
  return isPlain && ranIn && !existsSync(ranIn) && !mayBeUnmounted(ranIn) ? options.cwd : undefined;
}

async function writeCopy(
  folder: SessionFolder,
  place: string,
  path: string,
  options: RestoreOptions,
): Promise<Outcome> {
  if (!options.from) await backUp(folder, place);
  const history = await historyOf(options.from ?? folder, place, { ...options, from: undefined }, false);
  const source = endedBy(options.summary, history);
  const replaced = (await keepReplaced(folder, path)) ?? null;
  const repairs: Fault[] = [];
  await writeLines(path, options.repair ? repaired(folder, source, repairs) : source());
  return { path, sideFiles: 0, replaced, repairs, changed: true };
}

async function restoreInPlace(folder: SessionFolder, path: string, options: RestoreOptions): Promise<Outcome> {
  const { from, snapshotId, repair, isOpening } = options;
  const time = isOpening
    ? new Date()
    : await timeForRestored(
        await recentSessions(folder.backupDir, (await readManifest(folder))?.cwd ?? options.cwd),
        folder.sessionId,
      );
  const before = stampOf(path);
  const isAdopted = from !== undefined && !existsSync(folder.manifest);
  if (isAdopted) await copyFolder(from, folder);
  await backUp(folder, path);
  const history = await historyOf(folder, path, isAdopted ? { ...options, from: undefined } : options, true);
  const source = endedBy(options.summary, history);
  const repairs: Fault[] = [];
  const lines = (found: Fault[]): AsyncIterable<Buffer> => (repair ? repaired(folder, source, found) : source());
  const changed = !before || !(await hasContentOf(path, lines([])));
  const kept = changed && before ? (await backUp(folder, path, { snapshot: 'pre-restore' })).snapshot : undefined;
  if (changed) {
    await writeLines(path, lines(repairs), () => {
      if (stampOf(path) === before) return;
      throw new SafeError('LIVE_SESSION', `${path} changed during the restore, so it was left as it is.`, {
        hint: 'End the program that is writing to it.',
      });
    });
    await utimes(path, time, time);
  }
  let sideFiles = 0;
  for (const each of from ? [folder, from] : [folder])
    sideFiles += await restoreSideFiles(each, path, { onlyMissing: each === from });
  await backUp(folder, path, { cause: snapshotId === undefined ? 'restored' : 'rolled-back' });
  await updateManifest(folder, (manifest) => {
    manifest.purgedAt = undefined;
    if (isAdopted && !existsSync(manifest.cwd ?? '')) manifest.cwd = options.cwd;
  });
  return { path, sideFiles, replaced: kept ? { snapshot: kept.id } : null, repairs, changed };
}

function endedBy(summary: string | undefined, history: Source): Source {
  return summary === undefined ? history : () => withCompaction(history(), summary);
}

async function historyOf(
  folder: SessionFolder,
  place: string,
  options: RestoreOptions,
  isInPlace: boolean,
): Promise<Source> {
  const { from, snapshotId, repair, earlierFolders = [] } = options;
  if (snapshotId !== undefined) {
    const index = await readIndex(from ?? folder);
    return historyAt(from ?? folder, index, findSnapshot(index, snapshotId), isInPlace);
  }
  const index = await readIndex(folder);
  // If the transcript lacks nothing, the only thing left for a restore to do is to undo a rollback.
  const undoesRollback = !repair && options.summary === undefined && (await healthOf(folder, index, place)) === 'ok';
  return fullestHistory(folder, undoesRollback ? withoutUnusedRollbacks(index) : index.generations, [
    ...(from ? [from] : []),
    ...earlierFolders,
  ]);
}

/** Runs `work` under the session's restore lock. Throws `LIVE_SESSION` if any Claude Code has the session open. */
export async function withLockIfClosed<T>(folder: SessionFolder, work: () => Promise<T>): Promise<T> {
  await refuseIfLive(folder.sessionId);
  return withLock(lockDir(folder, 'restore'), work);
}

/** The manifest is copied last, because a folder counts as a backup only once it has one. */
async function copyFolder(from: SessionFolder, to: SessionFolder): Promise<void> {
  const files = (await listFiles(from.path)).filter(({ path }) => !relative(from.path, path).startsWith('.locks/'));
  files.sort((a, b) => Number(a.path === from.manifest) - Number(b.path === from.manifest));
  for (const { path } of files) await copyDurably(path, join(to.path, relative(from.path, path)));
}

/**
 * The path at which `--resume` will look. A session from another machine goes to `cwd` if its folder does not exist
 * here.
 */
async function transcriptPlace(folder: SessionFolder, cwd: string, isCopy: boolean): Promise<string> {
  const existing = await findTranscript(folder.sessionId);
  if (existing) return existing.path;
  const { project } = await readIndex(folder);
  const ranIn = (await readManifest(folder))?.cwd;
  const dir = project && ranIn && (!isCopy || existsSync(ranIn)) ? join(projectsDir(), project) : projectDirFor(cwd);
  return join(dir, `${folder.sessionId}.jsonl`);
}

async function refuseIfLive(sessionId: string): Promise<void> {
  const [run] = await liveRuns(sessionId);
  const pid = run ? (run.claude ?? run.supervisor).pid : await processWithSession(sessionId);
  if (pid === undefined) return;
  throw new SafeError('LIVE_SESSION', `Session ${sessionId} is open in process ${pid}.`, {
    hint: 'Exit it first. Until then, --to FILE writes a copy elsewhere.',
  });
}

function repaired(folder: SessionFolder, source: Source, repairs: Fault[]): AsyncIterable<Buffer> {
  return repairLines(source, {
    report: (fault) => repairs.push(fault),
    imagePath: (name) => join(folder.transcript, 'images', name),
    async saveImage(path, bytes) {
      await makePrivateDir(dirname(path));
      await writeDurably(path, bytes);
    },
  });
}

async function keepReplaced(folder: SessionFolder, path: string): Promise<{ file: string } | undefined> {
  const stats = await ifExists(stat(path));
  if (stats && !stats.isFile())
    throw new SafeError('NOT_A_FILE', `${path} is not a plain file.`, { hint: 'Give --to the name of a file.' });
  if (!stats?.size) return undefined;
  const file = join(folder.transcript, 'replaced', `${Date.now()}-${basename(path).slice(-100)}`);
  await copyDurably(path, file);
  return { file };
}

async function isSameFile(a: string, b: string): Promise<boolean> {
  return ((await ifExists(realpath(a))) ?? a) === ((await ifExists(realpath(b))) ?? b);
}
