import { basename } from 'node:path';
import { packageFile } from '../system/fs/paths.ts';
import { findPrograms } from '../system/process/find-program.ts';
import { shellQuote } from '../system/text/plain.ts';

const SHELLS = ['bash', 'zsh', 'fish'] as const;

export type Shell = (typeof SHELLS)[number];

export const shellArgument = { choices: SHELLS, describe: 'By default, the one in $SHELL' } as const;

export function usersShell(): Shell {
  return SHELLS.find((name) => name === basename(process.env.SHELL ?? '')) ?? 'bash';
}

/** The word that runs us in a new shell, which lacks what npx and npm scripts put on PATH. */
export function ownProgram(): string {
  const isInstalled = [...findPrograms('claude-safe')].some((path) => !path.includes('/node_modules/.bin/'));
  return isInstalled ? 'claude-safe' : packageFile('bin/claude-safe.js');
}

export function quoteFor(shell: Shell, word: string): string {
  const quoted = shellQuote(word);
  return shell !== 'fish' || quoted === word ? quoted : `'${word.replace(/['\\]/g, '\\$&')}'`;
}
