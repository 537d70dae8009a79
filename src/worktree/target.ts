// Decides which folder and which files a `files` command is about. The folder comes from the user, never from a backup.

import { existsSync } from 'node:fs';
import { isAbsolute, join, normalize, relative, resolve } from 'node:path';
import { SafeError } from '../system/errors.ts';
import { isWithin } from '../system/fs/paths.ts';
import { branchIn, projectRoot } from '../system/fs/repository.ts';
import { readGit } from '../system/git.ts';
import { oneLine, shellQuote } from '../system/text/plain.ts';
import { worktreeOf } from './save.ts';
import type { State } from './states.ts';
import { describeLeftOut } from './wording.ts';

export type Target = Pick<State, 'root' | 'head' | 'branch'>;

/** The worktree that `cwd` is in, unless the state plainly belongs to another that is still there. */
export async function targetAround(cwd: string, state: State): Promise<Target> {
  // The command that did the damage may have removed the repository too.
  if (cwd === state.root && !existsSync(join(cwd, '.git'))) return { root: cwd, head: null, branch: null };
  const root = await worktreeAround(cwd, state);
  const hint = `They were saved in ${shellQuote(oneLine(state.root))}. Run this there, or name a folder with --to.`;
  if (!root)
    throw new SafeError('NO_WORKTREE', 'This folder is in no git worktree that the files belong to.', { hint });
  if (root !== state.root && existsSync(state.root) && !(await isClone(root, state)))
    throw new SafeError('OTHER_WORKTREE', 'These files belong to another worktree.', { hint });
  return targetAt(root);
}

/** Only the top of a worktree has a head and a branch. */
export async function targetAt(root: string): Promise<Target> {
  if ((await worktreeOf(root)) !== root) return { root, head: null, branch: null };
  return { root, head: await commitOf(root, 'HEAD'), branch: branchIn(root) ?? null };
}

/** From inside a submodule, that is the worktree around it if the state was saved there. */
async function worktreeAround(cwd: string, state: State): Promise<string | undefined> {
  const nearest = await worktreeOf(cwd);
  const outer = nearest && nearest !== state.root ? await worktreeOf(resolve(nearest, '..')) : undefined;
  return outer === state.root && nearest && projectRoot(nearest) !== outer ? outer : nearest;
}

async function isClone(root: string, state: State): Promise<boolean> {
  const isSibling = projectRoot(root) === projectRoot(state.root);
  return !isSibling && state.head !== null && (await commitOf(root, state.head)) !== null;
}

async function commitOf(root: string, name: string): Promise<string | null> {
  const { stdout } = await readGit(root, ['cat-file', '--batch-check'], { input: `${name}\n` });
  return /^(\w+) commit /.exec(stdout)?.[1] ?? null;
}

/**
 * The part of a state that PATH arguments name. As with git, a path starts from `cwd`. One that names nothing from
 * there starts from the top of the worktree, which is how `files list` prints it.
 */
export function selectPaths(state: State, wanted: string[], { cwd, root }: { cwd: string; root: string }): State {
  if (wanted.length === 0) return state;
  const all = [...state.files.map(({ path }) => path), ...state.deleted];
  const prefixes = wanted.map((path) => {
    const fromHere = relative(root, resolve(cwd, path)) || '.';
    const readings = isAbsolute(path) ? [relative(state.root, path), fromHere] : [fromHere, normalize(path)];
    const prefix = readings.find((reading) => all.some((each) => contains(reading, each)));
    if (prefix !== undefined) return prefix;
    const leftOut = state.leftOut.find((each) => readings.some((reading) => isWithin(reading, each.path)));
    throw new SafeError('UNKNOWN_PATH', `State ${state.id} holds no "${oneLine(path)}".`, {
      hint: leftOut ? `Left out of it: ${describeLeftOut(leftOut)}.` : '"claude-safe files list" shows its files.',
    });
  });
  const isWanted = (path: string): boolean => prefixes.some((prefix) => contains(prefix, path));
  return {
    ...state,
    files: state.files.filter(({ path }) => isWanted(path)),
    deleted: state.deleted.filter(isWanted),
    leftOut: state.leftOut.filter(({ path }) => isWanted(path)),
  };
}

function contains(prefix: string, path: string): boolean {
  return prefix === '.' || isWithin(path, prefix);
}
