import { basename, dirname } from 'node:path';
import { SafeError } from '../system/errors.ts';
import { repositoryRoot } from '../system/fs/repository.ts';
import { runProgram } from '../system/process/run-program.ts';
import { oneLine, shorten } from '../system/text/plain.ts';

const STATUS_MS = 2000;
/** The user's commit hooks may run a whole test suite. */
const COMMIT_MS = 120_000;

export type GitState = { branch: string; uncommitted: string[] };

export async function readGitState(cwd: string): Promise<GitState | undefined> {
  if (!repositoryRoot(cwd)) return undefined;
  // A repository's own configuration must not make us run a program, nor may we hold a lock that the agent needs.
  const guards = [
    '--no-optional-locks',
    '-c',
    'core.fsmonitor=false',
    '-c',
    'core.quotePath=false',
    '-c',
    'safe.bareRepository=explicit',
  ];
  const output = await git([...guards, 'status', '--porcelain', '--branch', '--ignore-submodules'], cwd, STATUS_MS);
  const [header = '', ...uncommitted] = output.split('\n').filter(Boolean);
  return { branch: header.replace(/^## /, ''), uncommitted };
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
