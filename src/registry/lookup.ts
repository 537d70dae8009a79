import { setTimeout as sleep } from 'node:timers/promises';
import { inProjectAround } from '../claude/project.ts';
import { SafeError } from '../system/errors.ts';
import { keyStartOf, listTaskKeys, listTasks, readTask, readTasks, type Task } from './registry.ts';

const IDS_SHOWN = 20;
const WAIT_POLL_MS = 100;

/** The test for a task of the project that `dir` is in, or of the session that we were started from. */
export function inProject(dir: string): (task: Task) => boolean {
  const isHere = inProjectAround(dir);
  const sessionId = process.env.CLAUDE_SESSION_ID;
  return (task) => isHere(task.project) || task.sessionId === sessionId;
}

/** An id works from anywhere. Should two tasks share one, this project's latest wins. */
export function findTask(id: string, dir: string): Task | undefined {
  const matches = readTasks(listTaskKeys().filter((key) => key.startsWith(keyStartOf(id)))).filter(
    (task) => task.id === id,
  );
  return matches.findLast(inProject(dir)) ?? matches.at(-1);
}

export function unknownTask(id: string, dir: string, otherIds: string[] = []): SafeError {
  const all = listTasks();
  const here = all.filter(inProject(dir));
  const known = [
    ...(here.length > 0 ? here : all).map((task) => task.id).slice(-IDS_SHOWN),
    ...otherIds.slice(-IDS_SHOWN),
  ];
  return new SafeError('UNKNOWN_TASK', `There is no background command "${id}".`, {
    hint: known.length > 0 ? `The known ids are: ${known.join(', ')}.` : 'None has been recorded.',
  });
}

export function requireTask(id: string, dir: string): Task {
  const task = findTask(id, dir);
  if (!task) throw unknownTask(id, dir);
  return task;
}

/** The task once it has ended, or as it is when `ms` have passed or `signal` aborts. */
export async function waitForTask(
  task: Task,
  ms: number = Number.POSITIVE_INFINITY,
  signal?: AbortSignal,
): Promise<Task> {
  const deadline = Date.now() + ms;
  for (;;) {
    const current = readTask(task.key);
    if (!current) throw new SafeError('UNKNOWN_TASK', `Command ${task.id} has been removed.`);
    if (current.status !== 'running' || Date.now() >= deadline || signal?.aborted) return current;
    await sleep(WAIT_POLL_MS);
  }
}

export function describeStatus({ status, exitCode, kept }: Pick<Task, 'status' | 'exitCode' | 'kept'>): string {
  if (status === 'running') return kept ? status : 'running, ends with Claude Code';
  return exitCode === null || status === 'stopped' ? status : `${status}, exit code ${exitCode}`;
}
