import type { Task } from '../registry/registry.ts';
import { count } from '../system/text/format.ts';
import { oneLine, shorten } from '../system/text/plain.ts';

/** Claude Code kills its commands at most this long before it has gone and we have seen them end. */
const EXITING_MS = 8000;

/** What the user is told of a session's commands once Claude Code has exited. */
export function describeAtExit(tasks: Task[], isOfThisRun: (taskId: string) => boolean): string[] {
  const running = tasks.filter(({ status }) => status === 'running');
  const ended = tasks.filter(
    ({ id, kept, status, stopRequested, endedAt }) =>
      isOfThisRun(id) &&
      !kept &&
      status === 'stopped' &&
      !stopRequested &&
      Date.now() - Date.parse(endedAt ?? '') < EXITING_MS,
  );
  return [
    ...(ended.length > 0 ? [describeEnded(ended)] : []),
    ...(running.length > 0 ? [describeRunning(running)] : []),
  ];
}

export function describeRunning(tasks: Task[]): string {
  const stop = `claude-safe tasks stop ${tasks.map(({ id }) => id).join(' ')}`;
  return `${count(tasks.length, 'background command is', 'background commands are')} still running:${list(tasks)}\nTo stop ${tasks.length === 1 ? 'it' : 'them'}: ${stop}`;
}

function describeEnded(tasks: Task[]): string {
  return `${count(tasks.length, 'background command', 'background commands')} ended with Claude Code:${list(tasks)}`;
}

function list(tasks: Task[]): string {
  return tasks.map(({ id, command }) => `\n  ${id}  ${shorten(oneLine(command), 100)}`).join('');
}
