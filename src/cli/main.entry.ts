import { resolve } from 'node:path';
import { describeInvocation, resumeTarget } from '../claude/cli/arguments.ts';
import { isClaudeProgram } from '../claude/cli/program.ts';
import { launch } from '../launch/launch.ts';
import { passThrough } from '../launch/pass-through.ts';
import { splitArguments } from '../settings/flags.ts';
import { hasCode, SafeError } from '../system/errors.ts';
import { logFault } from '../system/log-fault.ts';
import { exitLike } from '../system/process/exit.ts';
import { warn } from '../system/text/stdio.ts';
import { COMMANDS } from './commands/index.ts';
import { reportFailure } from './output.ts';

/** bin/claude-safe.js calls this. It does not run by itself, since the other programs take shared code from its file. */
export async function main(args: string[]): Promise<void> {
  try {
    await dispatch(args);
  } catch (error) {
    process.exitCode = reportFailure(error);
    if (!hasCode(error, 'USAGE')) await logFault('a command failed', error);
  }
}

async function dispatch(args: string[]): Promise<void> {
  if (process.platform === 'win32') {
    throw new SafeError('UNSUPPORTED', 'claude-safe does not run natively on Windows.', {
      hint: 'Install it, and Claude Code, inside WSL.',
    });
  }
  if (args[0] === '--complete-words') return (await import('./completion/suggest.ts')).printSuggestions(args.slice(2));
  const { flags, rest: words } = splitArguments(args);
  const [first = ''] = words;
  // An editor runs its wrapper with the Claude Code that it bundles, and then the arguments for that.
  const isWrapper = isClaudeProgram(first);
  if (isWrapper) flags.claudePath = resolve(first);
  const given = isWrapper ? words.slice(1) : words;
  if (Object.hasOwn(COMMANDS, first)) return (await import('./run-command.ts')).runCommand(first, given, flags);
  const rest = resumeTarget(given)?.value
    ? await (await import('../launch/resume-target.ts')).withWholeId(given, flags)
    : given;
  const invocation = describeInvocation(rest);
  if (invocation.mode === 'session') exitLike(await launch(rest, flags, invocation));
  if (invocation.mode === 'background')
    exitLike(await (await import('../launch/hand-over.ts')).handOver(rest, flags, invocation));
  if (invocation.mode === 'purge') exitLike(await (await import('../launch/purge.ts')).purge(rest, flags));
  if (invocation.mode === 'remote')
    warn('This session runs where claude-safe cannot follow, so nothing of it is protected.');
  // An editor reads the version and the help, so ours would be in its way.
  if (invocation.mode === 'subcommand' || invocation.mode === 'remote' || isWrapper)
    exitLike(await passThrough(rest, flags));
  exitLike(await (await import('./help.ts')).describeBoth(invocation.mode, rest, flags));
}
