import { describeInvocation } from '../claude/cli/arguments.ts';
import { launch } from '../launch/launch.ts';
import { passThrough } from '../launch/pass-through.ts';
import { splitArguments } from '../settings/flags.ts';
import { hasCode, SafeError } from '../system/errors.ts';
import { logFault } from '../system/log-fault.ts';
import { exitLike } from '../system/process/exit.ts';
import { COMMANDS } from './commands/index.ts';
import { reportFailure } from './output.ts';

main(process.argv.slice(2)).catch(async (error: unknown) => {
  process.exitCode = reportFailure(error);
  if (!hasCode(error, 'USAGE')) await logFault('a command failed', error);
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
  if (invocation.mode === 'subcommand') exitLike(await passThrough(rest, flags));
  exitLike(await (await import('./help.ts')).describeBoth(invocation.mode, rest, flags));
}
