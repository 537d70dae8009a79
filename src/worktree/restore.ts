import type { Stats } from 'node:fs';
import { lstat, mkdir, rename, rm, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { SessionFolder } from '../store/session-folder.ts';
import { explain, ifExists, SafeError } from '../system/errors.ts';
import { temporaryBeside, writeDurably } from '../system/fs/durable.ts';
import { readContent, writeContents } from './contents.ts';
import { obstacleOnWayTo } from './paths.ts';
import { FileReader, LIMITS } from './read-files.ts';
import { addRecord } from './records.ts';
import type { FoundState, SavedFile } from './states.ts';
import type { Target } from './target.ts';

export type Restored = {
  restored: string[];
  /** These already were as the state has them. */
  unchanged: string[];
  failed: { path: string; reason: string }[];
  /** The state that holds what was replaced. */
  undoId: string | null;
};

/** What is about to be replaced is saved far beyond the usual limits, since the user has asked and is waiting. */
const UNDO_LIMITS = {
  fileBytes: LIMITS.stateBytes,
  stateBytes: Number.POSITIVE_INFINITY,
  files: Number.POSITIVE_INFINITY,
};

/** Writes `files` of a state below the target. It removes nothing, and replaces only what it has just saved. */
export async function restoreFiles(
  { folder, state }: FoundState,
  files: SavedFile[],
  target: Target,
): Promise<Restored> {
  const { root } = target;
  const result: Restored = { restored: [], unchanged: [], failed: [], undoId: null };
  const attempt = (path: string, work: () => Promise<unknown>): Promise<unknown> =>
    work().catch((error) => result.failed.push({ path, reason: explain(error) }));

  const found = new Map<string, Stats | undefined>();
  for (const { path } of files) await attempt(path, async () => found.set(path, await inspect(root, path)));
  const occupied = [...found].flatMap(([path, stats]) => (stats ? path : []));
  const reader = new FileReader();
  const present = new Map((await reader.read(root, occupied, { limits: UNDO_LIMITS })).files.map(byPath));
  const differing = files.filter((file) => found.has(file.path) && !isSameFile(file, present.get(file.path)));
  result.unchanged = files.filter((file) => isSameFile(file, present.get(file.path))).map(({ path }) => path);

  const toReplace = differing.flatMap(({ path }) => (found.get(path) ? path : []));
  const { files: kept } =
    toReplace.length === 0
      ? { files: [] }
      : await writeContents(folder, (writer) => reader.read(root, toReplace, { writer, limits: UNDO_LIMITS }));
  if (kept.length > 0) {
    const undo = { ...target, files: kept, deleted: [], leftOut: [], isUndo: true };
    const createdAt = new Date().toISOString();
    result.undoId = (
      await addRecord(folder, 'states', { createdAt, reason: `replaced by restoring ${state.id}`, ...undo })
    ).id;
  }

  const keptPaths = new Set(kept.map(({ path }) => path));
  for (const file of differing)
    await attempt(file.path, async () => {
      if (found.get(file.path) && !keptPaths.has(file.path))
        throw new SafeError('NOT_SAVED', 'The file that is there could not be saved first.', {
          hint: 'Move it aside.',
        });
      await writeSavedFile(folder, file, root, found.get(file.path));
      result.restored.push(file.path);
    });
  return result;
}

/** Writes a saved file below `root`, provided that what is there is still `expected`. */
export async function writeSavedFile(
  folder: SessionFolder,
  file: SavedFile,
  root: string,
  expected: Stats | undefined,
): Promise<void> {
  const content = await readContent(folder, file);
  // This looks again because an earlier file of this very restore may have been a link.
  const actual = await inspect(root, file.path);
  if (actual?.ino !== expected?.ino || actual?.mtimeMs !== expected?.mtimeMs || actual?.size !== expected?.size)
    throw new SafeError('CHANGED', 'It changed during the restore.', { hint: 'Try again.' });
  const path = join(root, file.path);
  await mkdir(dirname(path), { recursive: true });
  if (file.type === 'link') return replaceWithLink(path, content);
  await writeDurably(path, async (handle) => {
    await handle.writeFile(content);
    await handle.chmod(file.mode);
  });
}

export function isSameFile(saved: SavedFile, present: SavedFile | undefined): boolean {
  // Linux and macOS give a link different modes.
  const hasMode = saved.type === 'link' || saved.mode === present?.mode;
  return saved.sha256 === present?.sha256 && saved.type === present.type && hasMode;
}

/** What is at `path` now. Throws if a file cannot be put there without removing something or following a link. */
async function inspect(root: string, path: string): Promise<Stats | undefined> {
  const hint = 'Move it aside, or restore into another folder with --to.';
  const obstacle = await obstacleOnWayTo(root, path);
  if (obstacle) throw new SafeError('IN_THE_WAY', `${obstacle} is now a file or a link, not a folder.`, { hint });
  const stats = await ifExists(lstat(join(root, path)));
  if (stats?.isDirectory()) throw new SafeError('IN_THE_WAY', 'It is now a folder.', { hint });
  return stats;
}

async function replaceWithLink(path: string, linkTarget: Buffer): Promise<void> {
  const temporary = temporaryBeside(path);
  await symlink(linkTarget, temporary);
  try {
    await rename(temporary, path);
  } finally {
    await rm(temporary, { force: true });
  }
}

function byPath(file: SavedFile): [string, SavedFile] {
  return [file.path, file];
}
