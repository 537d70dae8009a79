import { defineCommand } from '../command.ts';
import { ownProgram, quoteFor, shellArgument, usersShell } from '../shells.ts';

export const command = defineCommand({
  usage: 'alias [shell]',
  examples: [['$0 alias >> ~/.bashrc', 'Make "claude" run claude-safe']],
  options: (parser) => parser.positional('shell', shellArgument),
  async run({ shell = usersShell() }) {
    const value = quoteFor(shell, quoteFor(shell, ownProgram()));
    return { shell, line: `alias claude${shell === 'fish' ? ' ' : '='}${value}` };
  },
  show: ({ line }) => line,
});
