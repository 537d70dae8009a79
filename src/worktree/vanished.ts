// Works out which uncommitted changes a command has made vanish, from the state before it and what is there after it.

import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ifReadable } from '../system/errors.ts';
import { listChanges } from './changes.ts';
import { readContent } from './contents.ts';
import { blobId, committedSince, readBlobs } from './objects.ts';
import { readBytes } from './read-files.ts';
import { readUncommitted, type Saved, type SaveRequest, type Uncommitted } from './save.ts';
import type { SavedFile } from './states.ts';
import { lettersOf, linesSurvive } from './survival.ts';

/** The command waits for this work, so only so many files of such a size are compared line by line. */
const MOST_COMPARED = 100;
const LARGEST_COMPARED = 256 * 1024;

export type Ran = { text: string; startedAt: number };

/** What the command left behind. */
type Aftermath = {
  /** The paths that still have changes of their own. */
  stillUncommitted: Set<string>;
  /** The files that are on disk at the paths in question, or at a path that the state did not have. */
  onDisk: (SavedFile & { isAdded: boolean })[];
};

/** The paths whose saved changes are now neither in the worktree, under any name, nor in a new commit or stash. */
export async function findVanished(request: SaveRequest, before: Saved, ran: Ran): Promise<string[]> {
  const { root, reader } = request;
  const { files } = before.state;
  if (files.length === 0) return [];
  // The command may have removed the repository too.
  const now = hasRepository(root) ? await readUncommitted(request, await listChanges(root)) : undefined;
  const suspects = now ? notAsSaved(files, now) : files;
  // A file that has become ignored is as it was, though git no longer lists it.
  const { files: present } = await reader.read(root, suspects.map(pathOf));
  const intact = new Set(present.map(versionOf));
  let changed = suspects.filter((file) => !intact.has(versionOf(file)));
  const [oldPaths, oldContents] = [new Set(files.map(pathOf)), new Set(files.map(({ sha256 }) => sha256))];
  const aftermath: Aftermath = {
    // A file that now holds what another one held was overwritten, not edited.
    stillUncommitted: new Set(now?.files.filter(({ sha256 }) => !oldContents.has(sha256)).map(pathOf)),
    onDisk: [...present, ...(now?.files ?? []).filter(({ path }) => !oldPaths.has(path))].map((file) => ({
      ...file,
      isAdded: !oldPaths.has(file.path),
    })),
  };
  const vanished: string[] = [];
  // A submodule comes after the repository around it, and takes its own files first.
  for (const repository of before.repositories.toReversed()) {
    const own = changed.filter(({ path }) => path.startsWith(repository.prefix));
    changed = changed.filter(({ path }) => !path.startsWith(repository.prefix));
    if (own.length > 0) vanished.push(...(await vanishedFrom(request, repository, own, { ...aftermath, ...ran })));
  }
  return vanished.sort();
}

function notAsSaved(before: SavedFile[], now: Uncommitted): SavedFile[] {
  const [versionsBefore, versionsNow] = [new Set(before.map(versionOf)), new Set(now.files.map(versionOf))];
  const moved = new Set(now.files.flatMap((file) => (versionsBefore.has(versionOf(file)) ? [] : file.sha256)));
  const unread = new Set(now.leftOut.map(pathOf));
  return before.filter(
    (file) => !versionsNow.has(versionOf(file)) && !moved.has(file.sha256) && !unread.has(file.path),
  );
}

async function vanishedFrom(
  { root, folder }: SaveRequest,
  { prefix, head }: Saved['repositories'][number],
  files: SavedFile[],
  { stillUncommitted, onDisk, text, startedAt }: Aftermath & Ran,
): Promise<string[]> {
  const dir = join(root, prefix);
  const commits = (hasRepository(dir) ? await committedSince(dir, head, startedAt) : []).map((entry) => ({
    ...entry,
    path: prefix + entry.path,
  }));
  const [committedIds, committedPaths] = [new Set(commits.map(({ id }) => id)), new Set(commits.map(pathOf))];
  const open: SavedFile[] = [];
  for (const file of files)
    if (commits.length === 0 || !committedIds.has(blobId(await readContent(folder, file), head))) open.push(file);

  const compared = open.filter(isComparable).slice(0, MOST_COMPARED);
  const comparedPaths = new Set(compared.map(pathOf));
  const pick = <T extends { path: string; isAdded: boolean }>(versions: T[]): T[] => [
    ...versions.filter(({ path }) => comparedPaths.has(path)).slice(0, 2 * MOST_COMPARED),
    ...versions.filter(({ isAdded }) => isAdded && compared.length > 0).slice(0, MOST_COMPARED),
  ];
  const atHead = (path: string): string => `${head}:${path.slice(prefix.length)}`;
  const names = [...(head ? [...comparedPaths].map(atHead) : []), ...pick(commits).map(({ id }) => id)];
  const blobs = await readBlobs(dir, hasRepository(dir) ? names : [], LARGEST_COMPARED);
  const later = pick(commits).map((entry) => ({ ...entry, letters: lettersOf(blobs.get(entry.id) ?? '') }));
  for (const file of pick(onDisk.filter(isComparable))) {
    const content = await ifReadable(readBytes(join(root, file.path), file.type));
    later.push({ ...file, id: file.sha256, letters: lettersOf(String(content ?? '')) });
  }

  const vanished: string[] = [];
  for (const file of open) {
    const { path } = file;
    const committed = blobs.get(atHead(path));
    // Builds and tests write their output anew all the time, and the command does not name that.
    if (committed === undefined && stillUncommitted.has(path) && !text.includes(basename(path))) continue;
    const texts = later.flatMap((each) => (each.path === path || each.isAdded ? each.letters : []));
    const survives = comparedPaths.has(path)
      ? linesSurvive(String(await readContent(folder, file)), committed ?? '', texts)
      : undefined;
    if (!(survives ?? (stillUncommitted.has(path) || committedPaths.has(path)))) vanished.push(path);
  }
  return vanished;
}

function hasRepository(dir: string): boolean {
  return existsSync(join(dir, '.git'));
}

function isComparable({ bytes }: SavedFile): boolean {
  return bytes <= LARGEST_COMPARED;
}

function pathOf({ path }: { path: string }): string {
  return path;
}

function versionOf({ path, sha256 }: SavedFile): string {
  return sha256 + path;
}
