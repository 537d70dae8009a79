import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { findTranscript } from '../claude/transcript/files.ts';
import { rememberBackupDir } from '../store/known-dirs.ts';
import { readManifest } from '../store/manifest.ts';
import { removeSecondHome, updateSecondHome } from '../store/second-home.ts';
import { lockDir, type SessionFolder, sessionFolder } from '../store/session-folder.ts';
import { folderFor } from '../store/sessions.ts';
import { linkedParts } from '../store/work.ts';
import { explain, SafeError } from '../system/errors.ts';
import { withLock } from '../system/fs/lock.ts';
import { stampOf } from '../system/fs/stamp.ts';
import { removeEmptyDirs, totalBytes } from '../system/fs/tree.ts';
import { backUp } from '../transcripts/backup.ts';
import { withLockIfClosed } from '../transcripts/restore.ts';
import { type Branch, type History, passesThrough } from './branches.ts';
import { gapIn, readHistory } from './catalog.ts';
import { ChangeFinder } from './changes.ts';
import { compareTranscripts, hashFile } from './compare.ts';
import { generationOf, listContents } from './contents.ts';
import { install } from './install.ts';
import { type Ledger, type LedgerEntry, ledgerDir, readLedger, writeLedger } from './ledger.ts';
import { holdsWork, type ListedSegment } from './names.ts';
import { type Original, refuseIfChanged, updateOriginals } from './originals.ts';
import { Pusher } from './push.ts';
import { Replay } from './replay.ts';
import type { Replica } from './replica.ts';
import type { PullResult } from './results.ts';

export type PullOptions = {
  /** Takes this branch even if the folder has gone on along another. */
  branch?: string;
  /** Is told the stored bytes that are still to come, and then each segment's as it arrives. */
  onStart?(bytes: number): void;
  onProgress?(bytes: number): void;
};

/** Pulls a session, and then the sessions that a move or the agent's own clear made part of the same work. */
export async function pullWork(
  replica: Replica,
  backupDir: string,
  { sessionId, history }: { sessionId: string; history: History },
  options: PullOptions = {},
): Promise<PullResult[]> {
  const results: PullResult[] = [];
  const ids = new Set([sessionId]);
  for (const id of ids) {
    const part = id === sessionId ? history : await readHistory(replica, id);
    const folder = await folderFor(backupDir, id);
    if (part.branches().length > 0)
      results.push(await pull(replica, folder, part, id === sessionId ? options : { ...options, branch: undefined }));
    for (const linked of linkedParts(await readManifest(folder))) ids.add(linked);
  }
  return results;
}

export async function pull(
  replica: Replica,
  folder: SessionFolder,
  history: History,
  options: PullOptions = {},
): Promise<PullResult> {
  // Refuses a folder of a newer format before even a lock is written.
  await readManifest(folder);
  const ledger = await readLedger(folder, replica.url);
  const branches = history.branches();
  const branch = chooseBranch(branches, ledger?.last, options.branch);
  const result: PullResult = {
    sessionId: folder.sessionId,
    folder: folder.path,
    outcome: 'current',
    bytes: 0,
    otherBranches: branches.filter((other) => other !== branch && !other.missing).map(({ name }) => name),
    replaced: [],
    problem: null,
  };
  if (branch.last.name === ledger?.last && !branch.missing && hasEveryFile(folder, ledger)) return result;
  await replica.privateKey();
  try {
    return await withLockIfClosed(folder, async () => {
      const original = await backUpOriginal(folder);
      // What gives way to another branch stays in the replica, as a branch of its own.
      if (options.branch) await new Pusher(replica, folder).push({ checks: true });
      const outcome = await withLock(lockDir(folder, 'replica'), () =>
        fetchBranch(replica, folder, branch, original, options).finally(() =>
          rm(dirname(stagingFor(replica, folder).path), { recursive: true, force: true }),
        ),
      );
      if (outcome.outcome !== 'diverged') return { ...result, ...outcome };
      await new Pusher(replica, folder).push({ checks: true });
      return { ...result, ...outcome, otherBranches: [branch.name, ...result.otherBranches] };
    });
  } finally {
    if (!existsSync(folder.manifest)) await removeEmptyDirs(folder.path);
  }
}

/** Unless one is named, the latest that goes on from what this folder has, or else the latest of all. */
function chooseBranch(branches: Branch[], pulled: string | undefined, named: string | undefined): Branch {
  // A writer that finds a gap sends everything again, and that newer branch stands in for the broken one.
  const usable = branches.filter(
    ({ missing, last }) =>
      !missing || !branches.some((other) => !other.missing && other.last.modifiedAt >= last.modifiedAt),
  );
  const chosen = named
    ? (branches.find(({ name }) => name === named) ??
      branches.find(({ chain }) => chain.some(({ writer }) => writer === named)))
    : (usable.find((branch) => passesThrough(branch, pulled)) ?? usable[0]);
  if (chosen) return chosen;
  throw new SafeError('UNKNOWN_BRANCH', `The session has no branch "${named}" in the replica.`, {
    hint: `Its branches are: ${branches.map(({ name }) => name).join(', ')}`,
  });
}

function hasEveryFile(folder: SessionFolder, { files }: Ledger): boolean {
  return [...files.keys()].every((path) => existsSync(join(folder.path, path)));
}

/** Whatever Claude Code has of the session is saved first, so that the comparison sees all of it. */
async function backUpOriginal(folder: SessionFolder): Promise<Original | undefined> {
  const path = (await findTranscript(folder.sessionId))?.path;
  const stamp = path && stampOf(path);
  if (!path || !stamp) return undefined;
  await backUp(folder, path);
  return { path, stamp };
}

async function fetchBranch(
  replica: Replica,
  folder: SessionFolder,
  branch: Branch,
  original: Original | undefined,
  options: PullOptions,
): Promise<Pick<PullResult, 'outcome' | 'bytes' | 'problem'> & { replaced?: string[] }> {
  const ledger = await readLedger(folder, replica.url);
  const staged = stagingFor(replica, folder);
  await rm(staged.path, { recursive: true, force: true });
  const replay = new Replay(staged.path);
  const shared = branch.chain.find(({ name }) => name === ledger?.last);
  if (ledger && shared && (await replay.startFrom(folder.path, ledger))) replay.last = shared;
  const wanted = branch.chain.slice(replay.last?.number ?? 0);
  options.onStart?.(totalBytes(wanted));
  const fault = (await replay.run(replica, wanted, options.onProgress)) ?? gapIn(branch);
  const { last } = replay;
  if (!last) throw fault ?? new Error('The branch has no segment to fetch.');
  const found = {
    bytes: totalBytes(wanted),
    problem: fault ? `${explain(fault)} Only what came before it could be read.` : null,
  };

  const common = shared && shared.number <= last.number ? ledger?.files : undefined;
  // Text that the user dropped here is still in the replica, where it would pass for work that this machine lacks.
  const hasDroppedText = ledger && (await new ChangeFinder(folder).findDropped(ledger.files)).some(generationOf);
  const news = branch.chain.slice(shared?.number ?? 0);
  const afterDrop = news.some(holdsWork) ? 'diverged' : 'ahead';
  const standing = hasDroppedText ? afterDrop : await compareTranscripts(folder, replay, common);
  const hasOwnWork = standing === 'ahead' || standing === 'diverged';
  if (hasOwnWork && !options.branch) return { ...found, outcome: standing };
  if (hasOwnWork && fault) throw fault;
  if (original) refuseIfChanged(original);
  const isNew = !existsSync(folder.manifest);
  // Otherwise what is put aside would be linked back to its old place one day.
  if (standing !== 'within' || [...(common?.keys() ?? [])].some((name) => !replay.files.has(name)))
    await removeSecondHome(folder);
  const { changed, replaced } = await withLock(lockDir(folder, 'transcript'), () =>
    install(folder, replay, { staged, common, switchesBranch: hasOwnWork }),
  );
  await writeLedger(folder, replica.url, {
    ...(await ledgerAfter(replica, folder, replay, last)),
    pulled: { problem: found.problem },
  });
  await rememberBackupDir(folder.backupDir);
  if (original) await updateOriginals(folder, original, changed);
  await updateSecondHome(folder);
  return { ...found, outcome: isNew ? 'fetched' : changed.length > 0 ? 'updated' : 'current', replaced };
}

async function ledgerAfter(
  replica: Replica,
  folder: SessionFolder,
  replay: Replay,
  last: ListedSegment,
): Promise<Ledger> {
  const files = new Map<string, LedgerEntry>(
    [...replay.files].map(([name, { size, sha256, text }]) => [name, { size, sha256, text }]),
  );
  for (const local of listContents(folder.path)) {
    const entry = files.get(local.path);
    if (entry?.size === local.size && entry.sha256 === (await hashFile(folder, local)).sha256)
      entry.stamp = local.stamp;
  }
  const { recipient } = await replica.publicKey();
  return { last: last.name, recipient, writtenAt: new Date(last.modifiedAt).toISOString(), files };
}

function stagingFor(replica: Replica, folder: SessionFolder): SessionFolder {
  return sessionFolder(join(ledgerDir(folder, replica.url), 'incoming'), folder.sessionId);
}
