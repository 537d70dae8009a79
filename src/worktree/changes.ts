// Asks git which paths of a worktree are uncommitted. Git never enters an ignored folder for this.

import { existsSync, realpathSync } from 'node:fs';
import { lstat, readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { ifReadable } from '../system/errors.ts';
import { isWithin, realPathOf } from '../system/fs/paths.ts';
import { gitDirOf } from '../system/fs/repository.ts';
import { stampOf } from '../system/fs/stamp.ts';
import { readGit, readGitConfig } from '../system/git.ts';
import { isInnerPath } from './paths.ts';
import type { LeftOut } from './states.ts';

export type Change = { path: string; kind: 'tracked' | 'untracked' | 'deleted' };

export type Changes = {
  /** Null before the first commit. */
  head: string | null;
  /** Null when HEAD is detached. */
  branch: string | null;
  changes: Change[];
  leftOut: LeftOut[];
  /** The worktree itself, whose `prefix` is empty, and each of its submodules. */
  repositories: { prefix: string; head: string | null }[];
};

/** An entry of `git status --porcelain=v2`: changed (`1`) or in conflict (`u`), with its mode in the worktree. */
const TRACKED_ENTRY = /^(?:1 (?:\S+ ){4}(\d+) (?:\S+ ){2}|u (?:\S+ ){5}(\d+) (?:\S+ ){3})(.+)$/s;
const UNREADABLE_FOLDER = /^warning: could not open directory '(.+)': /gm;
const NO_FILE = '000000';
/** More would not fit on a command line, and mean that the whole repository is set up this way. */
const MOST_HIDDEN_FILES = 500;

/** The answer for each worktree, for as long as its index stays the same. */
const hiddenByRoot = new Map<string, { indexStamp: string; paths: string[] }>();

export async function listChanges(root: string): Promise<Changes> {
  const found = await listOwnChanges(root);
  for (const path of await listSubmodules(root)) {
    const inner = await listChanges(join(root, path));
    const below = <T extends { path: string }>(entry: T): T => ({ ...entry, path: `${path}/${entry.path}` });
    found.changes = found.changes.filter((change) => change.path !== path).concat(inner.changes.map(below));
    found.leftOut.push(...inner.leftOut.map(below));
    found.repositories.push(...inner.repositories.map(({ prefix, head }) => ({ prefix: `${path}/${prefix}`, head })));
  }
  return found;
}

/** Does the part of `listChanges` that is needed only the first time, and again when git's index has changed. */
export async function prepareListing(root: string): Promise<void> {
  await listMarkedFiles(root, (await readGitConfig(root)).isSparse);
}

async function listOwnChanges(root: string): Promise<Changes> {
  const { withoutFilters: settings, isSparse } = await readGitConfig(root);
  // Where settings files are kept in git, everything else that the user owns would count as untracked.
  const holdsHome = isWithin(realPathOf(homedir()), root);
  const status = ['status', '--porcelain=v2', '-z', '--branch', '--no-ahead-behind', '--no-renames'];
  const [{ stdout, stderr }, hidden] = await Promise.all([
    readGit(root, [...status, '--ignore-submodules=all', holdsHome ? '-uno' : '-uall'], { settings }),
    listHiddenChanges(root, { settings, isSparse }),
  ]);
  const entries = stdout.split('\0');
  const header = (name: string, none: string): string | null => {
    const value = entries.find((entry) => entry.startsWith(`# branch.${name} `))?.split(' ')[2];
    return value === undefined || value === none ? null : value;
  };
  const leftOut: LeftOut[] = holdsHome ? [{ path: '.', reason: 'home' }] : [];
  for (const [, path = ''] of stderr.matchAll(UNREADABLE_FOLDER)) leftOut.push({ path, reason: 'unreadable' });
  const kinds = new Map<string, Change['kind']>(hidden.map((path) => [path, 'tracked']));
  for (const entry of entries) {
    const [, mode, conflictMode, path] = TRACKED_ENTRY.exec(entry) ?? [];
    if (path) kinds.set(path, (mode ?? conflictMode) === NO_FILE ? 'deleted' : 'tracked');
    // Untracked files come last, so one that was only taken out of the index does not count as deleted.
    else if (entry.startsWith('? ') && !entry.endsWith('/')) kinds.set(entry.slice(2), 'untracked');
    else if (entry.startsWith('? ')) leftOut.push({ path: entry.slice(2), reason: 'repository' });
  }
  const head = header('oid', '(initial)');
  return {
    head,
    branch: header('head', '(detached)'),
    changes: [...kinds].map(([path, kind]) => ({ path, kind })),
    leftOut,
    repositories: [{ prefix: '', head }],
  };
}

/** The edited files that `git status` passes over, because they are marked assume-unchanged or skip-worktree. */
async function listHiddenChanges(root: string, config: { settings: string[]; isSparse: boolean }): Promise<string[]> {
  const marked = await listMarkedFiles(root, config.isSparse);
  const stats = await Promise.all(marked.map((path) => ifReadable(lstat(join(root, path)))));
  const paths = marked.filter((_, index) => stats[index]?.isFile());
  if (paths.length === 0) return [];
  const [indexed, present] = await Promise.all([
    readGit(root, ['ls-files', '--stage', '-z', '--', ...paths]),
    readGit(root, ['hash-object', '--', ...paths], config),
  ]);
  const unchanged = new Set(indexed.stdout.split('\0').map((entry) => entry.replace(/^\d+ (\w+) \d\t/, '$1 ')));
  const hashes = present.stdout.split('\n');
  return paths.filter((path, index) => !unchanged.has(`${hashes[index]} ${path}`));
}

async function listMarkedFiles(root: string, isSparse: boolean): Promise<string[]> {
  const indexStamp = stampOf(join(gitDirOf(root), 'index')) ?? '';
  const known = hiddenByRoot.get(root);
  if (known?.indexStamp === indexStamp) return known.paths;
  const { stdout } = await readGit(root, ['ls-files', '-v', '-z']);
  // A sparse checkout marks every file that it leaves out as skip-worktree.
  const marks = isSparse ? /\0h ([^\0]+)/g : /\0[hsS] ([^\0]+)/g;
  const paths = [...`\0${stdout}`.matchAll(marks)].slice(0, MOST_HIDDEN_FILES).map(([, path = '']) => path);
  hiddenByRoot.set(root, { indexStamp, paths });
  return paths;
}

/** Left to itself, git would look into each submodule with that submodule's filters on. */
async function listSubmodules(root: string): Promise<string[]> {
  const list = join(root, '.gitmodules');
  if (!(await ifReadable(lstat(list)))?.isFile()) return [];
  const named = [...(await readFile(list, 'utf8')).matchAll(/^\s*path\s*=\s*"?(.+?)"?\s*$/gm)];
  return [...new Set(named.map(([, path = '']) => path))].filter(
    (path) =>
      isInnerPath(path) &&
      existsSync(join(root, path, '.git')) &&
      realpathSync(join(root, path)) === join(realpathSync(root), path),
  );
}
