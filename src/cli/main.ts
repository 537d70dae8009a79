import { describeInvocation } from '../claude/arguments.ts';
import { SafeError } from '../system/errors.ts';
import { exitLike } from '../terminal/child.ts';
import { splitArguments } from './arguments.ts';
import { COMMANDS } from './commands/index.ts';
import { launch } from './launch.ts';
import { reportFailure } from './output.ts';

main(process.argv.slice(2)).catch((error: unknown) => {
  process.exitCode = reportFailure(error);
});

async function main(args: string[]): Promise<void> {
  if (process.platform === 'win32') {
    throw new SafeError('UNSUPPORTED', 'claude-safe does not run natively on Windows.', {
      hint: 'Install it, and Claude Code, inside WSL.',
    });
  }
  const { flags, rest } = splitArguments(args);
  const [first = ''] = rest;
  if (Object.hasOwn(COMMANDS, first)) return (await import('./run-command.ts')).runCommand(first, rest, flags);
  const invocation = describeInvocation(rest);
  if (invocation.mode === 'session') exitLike(await launch(rest, flags, invocation));
  exitLike(await (await import('./pass-through.ts')).passThrough(rest, flags, invocation.mode));
}
