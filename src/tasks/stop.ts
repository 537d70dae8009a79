import { waitForTask } from '../registry/lookup.ts';
import { ending, readRecord, readTask, type Task, updateTask } from '../registry/registry.ts';
import { confirmAlive } from '../system/process/identity.ts';
import { endProcesses, GRACE_MS, KILL_MS } from './end-processes.ts';

export type StopResult = { task: Task; wasRunning: boolean; survivors: number[] };

/** Ends every process of a task, including what a finished one left behind. Undefined if the task has been removed. */
export async function stopTask(
  key: string,
  { graceMs = GRACE_MS, reported = false } = {},
): Promise<StopResult | undefined> {
  const before = readTask(key);
  if (!before) return undefined;
  const current = (): Task => readRecord(key) ?? before;
  const wasRunning = before.status === 'running';
  // A full disk must not stand between the user and a runaway command, so this failure is raised only afterwards.
  const [marked] = await Promise.allSettled([wasRunning && updateTask(key, () => ({ stopRequested: true, reported }))]);
  const survivors = await endProcesses(current, graceMs);
  if (marked.status === 'rejected') throw marked.reason;
  if (!wasRunning || survivors.length > 0) return { task: readTask(key) ?? before, wasRunning, survivors };
  // The keeper records the exit code. Where processes cannot be listed, it is also the one that stops the command.
  if (before.kept && (await confirmAlive(before.watcher))) await waitForTask(before, GRACE_MS + KILL_MS);
  const { process: shell, status } = current();
  if (status === 'running' && shell && (await confirmAlive(shell)))
    return { task: current(), wasRunning, survivors: [shell.pid] };
  const task = await updateTask(key, (latest) => ending(latest, null));
  return task && { task, wasRunning, survivors };
}
