import { readFile } from 'node:fs/promises';
import { packageFile } from '../../system/fs/paths.ts';
import { defineCommand } from '../command.ts';
import { ownProgram, quoteFor, shellArgument, usersShell } from '../shells.ts';

export const command = defineCommand({
  usage: 'completion [shell]',
  examples: [
    ['$0 completion bash >> ~/.bashrc', 'Set it up for bash'],
    ['$0 completion zsh >> ~/.zshrc', 'For zsh'],
    ['$0 completion fish >> ~/.config/fish/config.fish', 'For fish'],
  ],
  options: (parser) => parser.positional('shell', shellArgument),
  async run({ shell = usersShell() }) {
    const template = await readFile(packageFile(`config/completion/claude-safe.${shell}`), 'utf8');
    return { shell, script: template.replace('{program}', () => quoteFor(shell, ownProgram())) };
  },
  show: ({ script }) => script,
});
