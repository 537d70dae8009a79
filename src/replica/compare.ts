import { join } from 'node:path';
import type { SessionFolder } from '../store/session-folder.ts';
import { hashOfStart } from '../system/fs/file-hash.ts';
import { readLines } from '../system/fs/lines.ts';
import { generationOf, type LocalFile, listContents } from './contents.ts';
import { isIdle } from './idle.ts';
import type { LedgerEntry } from './ledger.ts';
import type { Replay } from './replay.ts';

type Measured = { path?: string; size: number; sha256: string };
type Named = Measured & { name: string };

/** A local file with its hash. `name` is its place in the session's folder. */
export type HashedFile = Required<Named>;

export async function hashFile(folder: SessionFolder, { path: name, size }: LocalFile): Promise<HashedFile> {
  const path = join(folder.path, name);
  return { name, path, size, sha256: (await hashOfStart(path, size))?.digest('hex') ?? '' };
}

export async function startsWith(whole: Measured, start: Measured): Promise<boolean> {
  if (whole.size <= start.size || !whole.path) return whole.sha256 === start.sha256;
  return (await hashOfStart(whole.path, start.size))?.digest('hex') === start.sha256;
}

/**
 * How the transcript here stands to the replayed one.
 * - `within`: the replica has all of it.
 * - `idle`: the replica has more work, and all that it lacks is what an exit or a start wrote here.
 * - `ahead`: the replica lacks some of it, and has no work that is lacking here.
 * - `diverged`: each has work that the other lacks.
 */
export type Standing = 'within' | 'idle' | 'ahead' | 'diverged';

/** `common` is what both sides are known to have had, so a copy that it names may be gone from the replica. */
export async function compareTranscripts(
  folder: SessionFolder,
  replay: Replay,
  common: ReadonlyMap<string, LedgerEntry> | undefined,
): Promise<Standing> {
  const local: HashedFile[] = [];
  for (const file of listContents(folder.path)) if (generationOf(file.path)) local.push(await hashFile(folder, file));
  const remote = [...replay.files].flatMap(([name, file]) => (generationOf(name) ? { ...file, name } : []));
  const changedHere = local.filter(({ name, sha256 }) => common?.get(name)?.sha256 !== sha256);
  const onlyHere = await notWithin(changedHere, remote);
  if (onlyHere.length === 0) return 'within';
  if (!(await addWork(await notWithin(remote, local), local))) return 'ahead';
  return (await addWork(onlyHere, remote)) ? 'diverged' : 'idle';
}

/** Generations are numbered by each machine for itself, so a file may be the start of one with another name. */
async function notWithin(files: Named[], others: Named[]): Promise<Named[]> {
  const found: Named[] = [];
  for (const file of files)
    if (!(await Promise.all(others.map((other) => startsWith(other, file)))).includes(true)) found.push(file);
  return found;
}

/** Whether any of the files has work after the point where it parts from its namesake among the others. */
async function addWork(files: Named[], others: Named[]): Promise<boolean> {
  for (const { name, path, size } of files) {
    const other = others.find((each) => each.name === name);
    if (!path || !other?.path) return true;
    const theirs = readLines(other.path, { end: other.size });
    try {
      let hasParted = false;
      for await (const { bytes } of readLines(path, { end: size })) {
        hasParted ||= !(await theirs.next()).value?.bytes.equals(bytes);
        if (hasParted && !isIdle(bytes)) return true;
      }
    } finally {
      await theirs.return(undefined);
    }
  }
  return false;
}
