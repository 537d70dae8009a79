// Moves a replayed folder into the session's own. Nothing that only this machine has is lost on the way.

import { existsSync } from 'node:fs';
import { open, rename, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { readManifest, updateManifest } from '../store/manifest.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { readIndex, type TranscriptIndex, writeIndex } from '../store/transcript-index.ts';
import { hasCode, SafeError } from '../system/errors.ts';
import { makePrivateDir, PRIVATE_FILE, syncDir, writeDurably } from '../system/fs/durable.ts';
import { hashOfStart } from '../system/fs/file-hash.ts';
import { withFile } from '../system/fs/ranges.ts';
import { rebuildIndex } from '../transcripts/rebuild-index.ts';
import { addSnapshot } from '../transcripts/snapshots.ts';
import { type HashedFile, hashFile, startsWith } from './compare.ts';
import { INDEX, isList, listContents, MANIFEST } from './contents.ts';
import type { LedgerEntry } from './ledger.ts';
import type { Replay } from './replay.ts';

export type InstallOptions = {
  /** The folder that the replay wrote into. */
  staged: SessionFolder;
  /** What this folder and the replica had in common before. */
  common: ReadonlyMap<string, LedgerEntry> | undefined;
  /** The user has chosen another branch, so what only this folder has is put aside too. */
  switchesBranch: boolean;
};

/** `changed` are the files that were written, and `replaced` is where local ones were put aside. */
export type Installed = { changed: string[]; replaced: string[] };

export async function install(folder: SessionFolder, replay: Replay, options: InstallOptions): Promise<Installed> {
  await checkLists(options.staged, replay);
  const before = { manifest: await readManifest(folder), index: await readIndex(folder) };
  const installed = await moveFiles(folder, replay, options);

  // Segments that break off early may hold the transcript but not yet its index.
  const index = replay.files.get(INDEX)?.text;
  if (index === undefined) await writeIndex(folder, await rebuildIndex(folder));
  else await makePrivateDir(folder.transcript).then(() => writeDurably(join(folder.path, INDEX), index));
  await keepLocalEntries(folder, before.index, options.switchesBranch);
  // The manifest goes last, since it is what makes the folder a backup.
  await writeDurably(folder.manifest, replay.files.get(MANIFEST)?.text ?? '');
  await updateManifest(folder, (manifest) => {
    const { cwd = manifest.cwd, tasks = [] } = before.manifest ?? {};
    const isOnlyHere = ({ backupFile }: { backupFile: string }): boolean =>
      !replay.files.has(backupFile) && existsSync(join(folder.path, backupFile));
    Object.assign(manifest, { cwd, tasks: [...manifest.tasks, ...tasks.filter(isOnlyHere)] });
  });
  return installed;
}

/** Both are read as any folder's are, which refuses a newer format and names that lead out of the folder. */
async function checkLists(staged: SessionFolder, replay: Replay): Promise<void> {
  await makePrivateDir(staged.transcript);
  for (const [name, { text }] of replay.files)
    if (text !== undefined) await writeFile(join(staged.path, name), text, { mode: PRIVATE_FILE });
  try {
    await readIndex(staged);
    if ((await readManifest(staged))?.sessionId === staged.sessionId) return;
  } catch (error) {
    if (!hasCode(error, 'DAMAGED_FILE')) throw error;
  }
  throw new SafeError(
    'DAMAGED_SEGMENT',
    `What the replica holds as session ${staged.sessionId} is not that session's folder.`,
    {
      hint: 'Nothing was changed here.',
    },
  );
}

async function moveFiles(
  folder: SessionFolder,
  replay: Replay,
  { common, switchesBranch }: InstallOptions,
): Promise<Installed> {
  const { changed, replaced }: Installed = { changed: [], replaced: [] };
  const locals = new Map(listContents(folder.path).map((file) => [file.path, file]));
  const putAside = async (name: string): Promise<void> => {
    const path = join(folder.transcript, 'replaced', `${Date.now()}-${replaced.length}-${basename(name).slice(-100)}`);
    await makePrivateDir(dirname(path));
    await rename(join(folder.path, name), path);
    replaced.push(path);
  };
  // A report or a checkpoint's text is replaced in normal use, and the replica still has the version that it knew.
  const isSuperseded = ({ name, sha256 }: HashedFile): boolean =>
    name === 'transcript/digest.json' || (!name.startsWith('transcript/') && common?.get(name)?.sha256 === sha256);

  for (const name of locals.keys())
    if (!isList(name) && !replay.files.has(name) && (switchesBranch || common?.has(name))) await putAside(name);
  for (const [name, remote] of replay.files) {
    const path = join(folder.path, name);
    if (!remote.path || remote.path === path) continue;
    const listed = locals.get(name);
    const local = listed && (await hashFile(folder, listed));
    if (local && (switchesBranch ? local.sha256 === remote.sha256 : await startsWith(local, remote))) continue;
    if (local && !isSuperseded(local) && !(await startsWith(remote, local))) await putAside(name);
    await withFile(open(remote.path, 'r+'), (file) => file.sync());
    await makePrivateDir(dirname(path));
    await rename(remote.path, path);
    changed.push(name);
  }
  for (const dir of new Set(changed.map((name) => dirname(join(folder.path, name))))) await syncDir(dir);
  return { changed, replaced };
}

/** Puts back into the new index what the old one knew of this machine: its project, its side files and its snapshots. */
async function keepLocalEntries(
  folder: SessionFolder,
  before: TranscriptIndex,
  switchesBranch: boolean,
): Promise<void> {
  const index = await readIndex(folder);
  const pulled = JSON.stringify(index);
  index.project = before.project ?? index.project;
  for (const [name, generations] of Object.entries(before.side)) {
    const hasAllFiles = generations.every(({ file }) => existsSync(join(folder.transcript, file)));
    if (hasAllFiles && generations.length > (index.side[name]?.length ?? 0)) index.side[name] = generations;
  }
  for (const snapshot of switchesBranch ? [] : before.snapshots) {
    if (index.snapshots.some(({ sha256 }) => sha256 === snapshot.sha256)) continue;
    if ((await hashOfStart(join(folder.transcript, snapshot.file), snapshot.bytes))?.digest('hex') === snapshot.sha256)
      addSnapshot(index, snapshot.reason, snapshot).createdAt = snapshot.createdAt;
  }
  if (JSON.stringify(index) !== pulled) await writeIndex(folder, index);
}
