import { count } from '../system/text/format.ts';
import { oneLine, shorten } from '../system/text/plain.ts';
import type { Task } from './registry.ts';

export function describeSurvivors(tasks: Task[]): string {
  const stop = `claude-safe tasks stop ${tasks.map(({ id }) => id).join(' ')}`;
  return `${count(tasks.length, 'background command is', 'background commands are')} still running:${list(tasks)}\nTo stop ${tasks.length === 1 ? 'it' : 'them'}: ${stop}`;
}

export function describeEnded(tasks: Task[]): string {
  return `${count(tasks.length, 'background command', 'background commands')} ended with Claude Code:${list(tasks)}`;
}

function list(tasks: Task[]): string {
  return tasks.map(({ id, command }) => `\n  ${id}  ${shorten(oneLine(command), 100)}`).join('');
}
