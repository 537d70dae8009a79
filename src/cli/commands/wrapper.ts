import { writeWrapper } from '../../enable/wrapper.ts';
import { printable } from '../../system/text/plain.ts';
import { defineCommand } from '../command.ts';

export const command = defineCommand({
  usage: 'wrapper',
  examples: [['$0 wrapper', 'Print the path for "claudeCode.claudeProcessWrapper" in VS Code']],
  run: async () => ({ path: await writeWrapper() }),
  show: ({ path }) => printable(path),
});
