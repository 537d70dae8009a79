import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readGit } from '../system/git.ts';
import { listChanges } from './changes.ts';
import { readUncommitted, type Saved, type SaveRequest, type Uncommitted } from './save.ts';
import type { SavedFile } from './states.ts';

/**
 * The files of a state whose changes have since vanished from the worktree, and went into no commit and no stash.
 * `since` is when the command began. A file that was renamed, or that is still being edited, has not vanished.
 */
export async function findVanished(request: SaveRequest, before: Saved, since: number): Promise<string[]> {
  const { root, reader } = request;
  const { files } = before.state;
  if (files.length === 0) return [];
  // The command may have removed the repository too.
  const hasRepository = existsSync(join(root, '.git'));
  const now = hasRepository ? await readUncommitted(request, await listChanges(root)) : undefined;
  const suspects = now ? noLongerUncommitted(files, now) : files;
  // A file that has become ignored is as it was, though git no longer lists it.
  const onDisk = await reader.read(
    root,
    suspects.map(({ path }) => path),
  );
  const intact = new Set(onDisk.files.map(versionOf));
  const changed = suspects.filter((file) => !intact.has(versionOf(file))).map(({ path }) => path);
  if (changed.length === 0) return [];
  const committed = new Set<string>();
  for (const { prefix, head } of before.repositories) {
    if (!changed.some((path) => path.startsWith(prefix)) || !existsSync(join(root, prefix, '.git'))) continue;
    for (const path of await pathsCommittedSince(join(root, prefix), head, since)) committed.add(prefix + path);
  }
  return changed.filter((path) => !committed.has(path));
}

function noLongerUncommitted(before: SavedFile[], now: Uncommitted): SavedFile[] {
  const contentsBefore = new Set(before.map(({ sha256 }) => sha256));
  const versionsBefore = new Set(before.map(versionOf));
  const arrived = new Set(now.files.flatMap((file) => (versionsBefore.has(versionOf(file)) ? [] : file.sha256)));
  // A file that now holds what another one held was overwritten, not edited.
  const kept = now.files.filter((file) => versionsBefore.has(versionOf(file)) || !contentsBefore.has(file.sha256));
  const stillThere = new Set([...kept, ...now.leftOut].map(({ path }) => path));
  return before.filter(({ path, sha256 }) => !stillThere.has(path) && !arrived.has(sha256));
}

function versionOf({ path, sha256 }: SavedFile): string {
  return sha256 + path;
}

/** A stash is a commit too, and its reflog lists it until it is dropped. */
async function pathsCommittedSince(root: string, oldHead: string | null, since: number): Promise<string[]> {
  const commits = ['--ignore-missing', '--reflog', '--branches', 'HEAD', ...(oldHead ? [`^${oldHead}`] : [])];
  const paths = ['--format=', '--name-only', '--no-renames', '--root', '-m', '-z'];
  const { stdout } = await readGit(root, ['log', `--since=@${Math.floor(since / 1000)}`, ...paths, ...commits, '--']);
  return stdout.split('\0');
}
