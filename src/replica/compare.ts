import { join } from 'node:path';
import type { SessionFolder } from '../store/session-folder.ts';
import { generationOf, type LocalFile, listContents } from './contents.ts';
import type { LedgerEntry } from './ledger.ts';
import { hashOfStart, type Replay } from './replay.ts';

type Measured = { path?: string; size: number; sha256: string };

/** A local file with its hash. `name` is its place in the session's folder. */
export type HashedFile = Required<Measured> & { name: string };

export async function hashFile(folder: SessionFolder, { path: name, size }: LocalFile): Promise<HashedFile> {
  const path = join(folder.path, name);
  return { name, path, size, sha256: (await hashOfStart(path, size))?.digest('hex') ?? '' };
}

export async function startsWith(whole: Measured, start: Measured): Promise<boolean> {
  if (whole.size <= start.size || !whole.path) return whole.sha256 === start.sha256;
  return (await hashOfStart(whole.path, start.size))?.digest('hex') === start.sha256;
}

/**
 * Whether each side's transcript has something that the other's lacks. `common` is what both sides are known to have
 * had, so a copy that it names may be gone from the replica without being news here.
 */
export async function compareTranscripts(
  folder: SessionFolder,
  replay: Replay,
  common: ReadonlyMap<string, LedgerEntry> | undefined,
): Promise<{ hasLocalNews: boolean; hasRemoteNews: boolean }> {
  const local: HashedFile[] = [];
  for (const file of listContents(folder.path)) if (generationOf(file.path)) local.push(await hashFile(folder, file));
  const remote = [...replay.files].flatMap(([name, file]) => (generationOf(name) ? file : []));
  const changedHere = local.filter(({ name, sha256 }) => common?.get(name)?.sha256 !== sha256);
  return {
    hasLocalNews: !(await areAllWithin(changedHere, remote)),
    hasRemoteNews: !(await areAllWithin(remote, local)),
  };
}

/** Generations are numbered by each machine for itself, so a file may be the start of one with another name. */
async function areAllWithin(files: Measured[], others: Measured[]): Promise<boolean> {
  for (const file of files) {
    if (!(await Promise.all(others.map((other) => startsWith(other, file)))).includes(true)) return false;
  }
  return true;
}
