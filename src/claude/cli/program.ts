import { realpathSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { SafeError } from '../../system/errors.ts';
import { expandHome } from '../../system/fs/paths.ts';
import { findPrograms, isExecutable } from '../../system/process/find-program.ts';
import { installedVersion } from './capabilities.ts';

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

/**
 * Whether `word` is the path of a Claude Code program, which is what an editor gives its wrapper as the first argument.
 * It goes by the name and the place, since running an unknown program to ask it could do anything.
 */
export function isClaudeProgram(word: string): boolean {
  if (!word.includes('/') || !isExecutable(word)) return false;
  const isNamedSo = [word, realpathSync(word)].some((path) => /^claude(\.exe)?$/.test(basename(path)));
  return (
    isNamedSo ||
    (/^(cli\.js|\d+\.\d+\.\d+)$/.test(basename(realpathSync(word))) && installedVersion(word) !== undefined)
  );
}
