import { argumentsOf } from '../../system/process/arguments.ts';
import { describeInvocation, type Invocation } from './arguments.ts';
import { flagsOfOwnJob } from './background-jobs.ts';

/** `isBackground` says that the process is a worker of Claude Code's daemon. */
export type RunningInvocation = { invocation: Invocation; isBackground: boolean };

/**
 * How the Claude Code with this pid was started. Call it from one of that process's hooks or servers. If its arguments
 * cannot be read, any limit may be among them, so our tools get `reachIfUnknown`.
 */
export async function readRunningInvocation(
  pid: number,
  reachIfUnknown: Invocation['reach'] = 'session',
): Promise<RunningInvocation> {
  const args = await argumentsOf(pid);
  const own = describeInvocation(args ?? []);
  // A `claude -p` in a command of a background session inherits this variable, and is no worker.
  if (!process.env.CLAUDE_JOB_DIR || own.print)
    return { invocation: args ? own : { ...own, reach: reachIfUnknown }, isBackground: false };
  // A worker's arguments do not hold its session's flags. The job's file does.
  const { reach, pluginDirs } = describeInvocation((await flagsOfOwnJob()) ?? []);
  return { invocation: { ...describeInvocation([]), reach, pluginDirs }, isBackground: true };
}
