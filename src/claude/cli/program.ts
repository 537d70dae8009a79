import { readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { ifExistsSync, SafeError } from '../../system/errors.ts';
import { expandHome } from '../../system/fs/paths.ts';
import { findPrograms, isExecutable } from '../../system/process/find-program.ts';

export const OLDEST_SUPPORTED = '2.1.59';

const INSTALL_HINT = 'Install Claude Code (npm install -g @anthropic-ai/claude-code), or name it with --claude-path.';

/** The first `claude` that is neither us nor among `tried`. */
export function findClaude(configured: string | undefined, tried: string[] = []): string {
  const isCandidate = (path: string): boolean =>
    !tried.includes(path) && basename(realpathSync(path)) !== 'claude-safe.js';
  if (configured) {
    const [path] = configured.includes('/')
      ? [resolve(expandHome(configured))]
      : [...findPrograms(configured), resolve(configured)];
    if (!path || !isExecutable(path)) {
      throw new SafeError('NO_CLAUDE', `${configured} is not a program that can be run.`, {
        hint: 'Correct --claude-path or the claudePath setting.',
      });
    }
    if (isCandidate(path)) return path;
  }
  for (const path of findPrograms('claude')) if (isCandidate(path)) return path;
  throw new SafeError('NO_CLAUDE', 'There is no "claude" on PATH.', { hint: INSTALL_HINT });
}

/** Reads the version from where the installers put it. Running `claude --version` would cost up to a second. */
export function installedVersion(program: string): string | undefined {
  const real = realpathSync(program);
  const inPath = /\/(?:claude\/versions|claude-code(?:@\w+)?)\/(\d+\.\d+\.\d+)(?:\/|$)/.exec(real)?.[1];
  return inPath ?? packageVersion(dirname(real)) ?? packageVersion(dirname(dirname(real)));
}

function packageVersion(dir: string): string | undefined {
  if (!basename(dir).startsWith('claude-code')) return undefined;
  const manifest = ifExistsSync(() => readFileSync(join(dir, 'package.json'), 'utf8')) ?? '';
  return /"version":\s*"(\d+\.\d+\.\d+)/.exec(manifest)?.[1];
}

export function isAtLeast(version: string | undefined, wanted: string): boolean {
  const rank = (text: string): number => text.split('.').reduce((sum, part) => sum * 100_000 + Number(part), 0);
  return version !== undefined && rank(version) >= rank(wanted);
}
