import { COMMANDS } from './commands/index.ts';
import { reportFailure } from './output.ts';

const args = process.argv.slice(2);
try {
  const [name = ''] = args;
  if (Object.hasOwn(COMMANDS, name)) await (await import('./run-command.ts')).runCommand(name, args);
} catch (error) {
  process.exitCode = reportFailure(error);
}
