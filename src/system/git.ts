// Reads a repository without writing to it, locking it, or running any program that its configuration names.

import { SafeError } from './errors.ts';
import { type Finished, runProgram } from './process/run-program.ts';
import { oneLine, shorten } from './text/plain.ts';

const TIMEOUT_MS = 30_000;
const GUARDS = [
  'core.fsmonitor=',
  'core.hooksPath=/dev/null',
  'core.quotePath=false',
  'safe.bareRepository=explicit',
  'log.showSignature=false',
];
/** Git sets these for its hooks, one of which may have started us. They would lead to another repository. */
const INHERITED = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX)$/;

export type GitOptions = { settings?: string[]; input?: string; timeoutMs?: number };

/** `root` is the top of a worktree. `settings` override the configuration, in the form `name=value`. */
export async function readGit(root: string, args: string[], options: GitOptions = {}): Promise<Finished> {
  const { settings = [], input, timeoutMs = TIMEOUT_MS } = options;
  const overrides = [...GUARDS, ...settings].flatMap((setting) => ['-c', setting]);
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !INHERITED.test(name)));
  const finished = await runProgram(
    'git',
    ['--no-optional-locks', '--literal-pathspecs', `--work-tree=${root}`, ...overrides, ...args],
    {
      cwd: root,
      timeoutMs,
      input,
      env: { ...env, LC_ALL: 'C', GIT_NO_LAZY_FETCH: '1' },
      outputLimit: Number.POSITIVE_INFINITY,
    },
  );
  if (finished.exitCode === 0) return finished;
  const reason = shorten(oneLine(finished.stderr), 300) || `exit code ${finished.exitCode}`;
  throw new SafeError('GIT_FAILED', finished.timedOut ? 'git took too long.' : `git failed: ${reason}`);
}

export type GitConfig = {
  /** The settings that turn off every filter. `git status` would run one, such as LFS, on each file that was touched. */
  withoutFilters: string[];
  isSparse: boolean;
};

export async function readGitConfig(root: string, timeoutMs?: number): Promise<GitConfig> {
  const { stdout } = await readGit(root, ['config', '--list', '-z'], { timeoutMs });
  const config = new Map(stdout.split('\0').map((entry) => entry.split('\n', 2) as [string, string]));
  const filters = new Set([...config.keys()].flatMap((key) => /^filter\.(.*)\.[^.]+$/s.exec(key)?.[1] ?? []));
  const unnameable = [...filters].find((name) => /[=\ufffd]/.test(name));
  if (unnameable !== undefined)
    throw new SafeError('GIT_FAILED', `The git filter "${oneLine(unnameable)}" cannot be turned off by its name.`, {
      hint: 'Give it a plain name without "=".',
    });
  return {
    withoutFilters: [...filters].flatMap((name) =>
      ['clean=', 'process=', 'required=false'].map((setting) => `filter.${name}.${setting}`),
    ),
    isSparse: config.get('core.sparsecheckout') === 'true',
  };
}
