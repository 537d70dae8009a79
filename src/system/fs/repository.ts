// Read from git's own files, since starting git would cost every command its time.

import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { ignoringSync } from '../errors.ts';

export function repositoryRoot(dir: string): string | undefined {
  if (existsSync(join(dir, '.git'))) return dir;
  return dir === dirname(dir) ? undefined : repositoryRoot(dirname(dir));
}

/**
 * The repository that `dir` is in, else `dir` itself. A worktree belongs to the repository that it was made from. A home
 * kept in git does not make all below it one project.
 */
export function projectRoot(dir: string): string {
  const root = repositoryRoot(dir);
  if (root === undefined || root === homedir()) return dir;
  const common = /^(.*)\/worktrees\/[^/]+$/.exec(gitDirOf(root))?.[1];
  if (!common) return root;
  return basename(common) === '.git' ? dirname(common) : common;
}

/** Returns the test for a folder of `project`, for use on many. */
export function belongsTo(project: string): (dir: string) => boolean {
  const known = new Map<string, boolean>();
  return (dir) => {
    if (!known.has(dir)) known.set(dir, dir === project || projectRoot(dir) === project);
    return known.get(dir) === true;
  };
}

export function branchIn(dir: string): string | undefined {
  const root = repositoryRoot(dir);
  return root && /^ref: refs\/heads\/(.+)/.exec(readSmall(join(gitDirOf(root), 'HEAD')))?.[1];
}

export function gitDirOf(root: string): string {
  return resolve(root, /^gitdir: (.+)/.exec(readSmall(join(root, '.git')))?.[1] ?? '.git');
}

function readSmall(path: string): string {
  const read = (): string => (statSync(path).isFile() ? readFileSync(path, 'utf8') : '');
  return ignoringSync(['ENOENT', 'ENOTDIR', 'EACCES'], read) ?? '';
}
