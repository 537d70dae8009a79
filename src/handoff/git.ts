import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { SafeError } from '../system/errors.ts';
import { repositoryRoot } from '../system/fs/repository.ts';
import { readGit, readGitConfig } from '../system/git.ts';
import { runProgram } from '../system/process/run-program.ts';
import { oneLine, shorten } from '../system/text/plain.ts';

const STATUS_MS = 2000;
/** The user's commit hooks may run a whole test suite. */
const COMMIT_MS = 120_000;
const MOST_COMMITS = 50;
const REFLOG_LINES = 1000;
/** The lines of the reflog that record a new commit, and not a move to one that was there. */
const MAKES_COMMIT =
  /^(\w+) (?!(checkout|reset|clone|initial pull)\b|.*\((start|finish|abort)\):|.*: Fast-forward$)/gim;

export type Commit = { hash: string; at: string; subject: string };
export type CommitWithFiles = Commit & { files: string[] };
export type GitState = { branch: string; uncommitted: string[] };

export async function readGitState(cwd: string): Promise<GitState | undefined> {
  const root = repositoryRoot(cwd);
  if (!root) return undefined;
  const { withoutFilters } = await readGitConfig(root, STATUS_MS);
  const output = await query(root, ['status', '--porcelain', '--branch', '--ignore-submodules'], withoutFilters);
  const [header = '', ...uncommitted] = output.split('\n').filter(Boolean);
  return { branch: header.replace(/^## /, ''), uncommitted };
}

/** The commits of the present branch from this span of time, by anyone. Oldest first. */
export async function commitsBetween(cwd: string, since: string, until: string): Promise<Commit[]> {
  const root = existsSync(cwd) && repositoryRoot(cwd);
  if (!root) return [];
  const second = (time: string): number => Math.floor(Date.parse(time) / 1000);
  const args = [
    'log',
    '--ignore-missing',
    'HEAD',
    '--reverse',
    `--since=@${second(since)}`,
    `--until=@${second(until)}`,
    '--format=%h %cI %s',
    '--',
  ];
  return (await query(root, args))
    .split('\n')
    .filter(Boolean)
    .map((line) => {
      const [hash = '', at = '', ...words] = line.split(' ');
      return { hash, at: new Date(at).toISOString(), subject: words.join(' ') };
    });
}

/** The latest commits of the present branch that were made in this worktree since then, not pulled. Oldest first. */
export async function commitsMadeSince(cwd: string, since: string): Promise<CommitWithFiles[]> {
  const root = repositoryRoot(cwd);
  if (!root || !Date.parse(since)) return [];
  const log = (...options: string[]): Promise<string> =>
    query(root, ['log', '--ignore-missing', ...options, 'HEAD', '--']);
  const limits = [`--since=@${Math.floor(Date.parse(since) / 1000)}`, `--max-count=${MOST_COMMITS}`];
  const commits = await log(...limits, '--first-parent', '--no-renames', '--name-only', '--format=%x00%H %h %cI %s');
  if (!commits) return [];
  const reflog = await log('--walk-reflogs', `--max-count=${REFLOG_LINES}`, '--format=%H %gs');
  const madeHere = new Set([...reflog.matchAll(MAKES_COMMIT)].map(([, id]) => id));
  return commits
    .split('\0')
    .reverse()
    .flatMap((commit) => {
      const [heading = '', ...files] = commit.split('\n').filter(Boolean);
      const [id, hash = '', at = '', ...words] = heading.split(' ');
      // A repository can have its reflog turned off.
      if (!id || (reflog && !madeHere.has(id))) return [];
      return [{ hash, at: new Date(at).toISOString(), subject: words.join(' '), files }];
    });
}

/** Commits this one file, whatever else is staged. */
export async function commitAlone(path: string, message: string): Promise<void> {
  const run = (...args: string[]): Promise<string> =>
    git(['--literal-pathspecs', ...args, '--', basename(path)], dirname(path), COMMIT_MS);
  await run('add');
  // The second time there may be nothing new, which git takes for a failure.
  if (!(await run('status', '--porcelain'))) return;
  await run('commit', '--only', '--message', message);
}

async function query(root: string, args: string[], settings?: string[]): Promise<string> {
  return (await readGit(root, args, { settings, timeoutMs: STATUS_MS })).stdout;
}

async function git(args: string[], cwd: string, timeoutMs: number): Promise<string> {
  const { exitCode, stdout, stderr, timedOut } = await runProgram('git', args, { cwd, timeoutMs });
  if (exitCode === 0) return stdout;
  throw new SafeError(
    'GIT_FAILED',
    timedOut
      ? 'git took too long.'
      : `git failed: ${shorten(oneLine(stderr || stdout), 300) || `exit code ${exitCode}`}`,
  );
}
