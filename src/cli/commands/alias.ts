import { basename } from 'node:path';
import { packageFile } from '../../system/fs/paths.ts';
import { findPrograms } from '../../system/process/find-program.ts';
import { shellQuote } from '../../system/text/plain.ts';
import { defineCommand } from '../command.ts';

const SHELLS = ['bash', 'zsh', 'fish'] as const;

export const command = defineCommand({
  usage: 'alias [shell]',
  examples: [['$0 alias >> ~/.bashrc', 'Make "claude" run claude-safe']],
  options: (parser) => parser.positional('shell', { choices: SHELLS, describe: 'Default: your own' }),
  async run({ shell = SHELLS.find((name) => name === basename(process.env.SHELL ?? '')) ?? 'bash' }) {
    // What npx and npm scripts put on PATH is not there in a new shell.
    const isInstalled = [...findPrograms('claude-safe')].some((path) => !path.includes('/node_modules/.bin/'));
    const program = isInstalled ? 'claude-safe' : packageFile('bin/claude-safe.js');
    const line =
      shell === 'fish'
        ? `alias claude ${fishQuote(fishQuote(program))}`
        : `alias claude=${shellQuote(shellQuote(program))}`;
    return { shell, line };
  },
  show: ({ line }) => line,
});

function fishQuote(word: string): string {
  return shellQuote(word) === word ? word : `'${word.replace(/['\\]/g, '\\$&')}'`;
}
