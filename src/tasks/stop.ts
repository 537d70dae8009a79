import { setTimeout as sleep } from 'node:timers/promises';
import treeKill from 'tree-kill';
import { findPrograms } from '../system/process/find-program.ts';
import { isAlive, sendSignal } from '../system/process/identity.ts';
import { nativeSource, type ProcessRow, type ProcessSource } from '../system/process/table.ts';
import { TASK_MARKER } from './keeper-link.ts';
import { waitForTask } from './lookup.ts';
import { ending, readTask, type Task, updateTask } from './registry.ts';

/** Time to shut down cleanly between TERM and KILL. */
export const GRACE_MS = 3000;
const KILL_MS = 2000;
const KEEPER_MS = 3000;
const POLL_MS = 50;

export type StopResult = { task: Task; wasRunning: boolean; survivors: number[] };

/** Ends every process of a task, including what a finished one left behind. Undefined if the task has been removed. */
export async function stopTask(
  key: string,
  { graceMs = GRACE_MS, source = nativeSource, reported = false } = {},
): Promise<StopResult | undefined> {
  const before = readTask(key);
  if (!before) return undefined;
  const wasRunning = before.status === 'running';
  // A full disk must not stand between the user and a runaway command, so this failure is raised only afterwards.
  const [marked] = await Promise.allSettled([wasRunning && updateTask(key, () => ({ stopRequested: true, reported }))]);
  const survivors = await endProcesses(() => readTask(key) ?? before, graceMs, source);
  if (marked.status === 'rejected') throw marked.reason;
  if (!wasRunning || survivors.length > 0) return { task: readTask(key) ?? before, wasRunning, survivors };
  if (before.kept && isAlive(before.watcher)) await waitForTask(before, KEEPER_MS);
  const task = await updateTask(key, (current) => ending(current, null));
  return task && { task, wasRunning, survivors };
}

async function endProcesses(current: () => Task, graceMs: number, source: ProcessSource): Promise<number[]> {
  // Once found, a process stays a target even if the death of its parent hides where it came from.
  let targets: ProcessRow[] = [];
  const signalAll = async (signal: NodeJS.Signals, ms: number): Promise<void> => {
    const signalled = new Set<number>();
    for (const deadline = Date.now() + ms; ; await sleep(POLL_MS)) {
      targets = findProcesses(current(), targets, source);
      for (const { pid } of targets) if (!signalled.has(pid)) sendSignal(pid, signal);
      for (const { pid } of targets) signalled.add(pid);
      if (targets.length === 0 || Date.now() >= deadline) return;
    }
  };
  await signalAll('SIGTERM', graceMs);
  if (targets.length === 0) return [];
  await killTree(current());
  await signalAll('SIGKILL', KILL_MS);
  return targets.map(({ pid }) => pid);
}

/** The task's tree, its process group, all that carry its marker or write to its output, and their descendants. */
function findProcesses(task: Task, known: ProcessRow[], source: ProcessSource): ProcessRow[] {
  const table = source.list();
  const root = task.process && isAlive(task.process) ? task.process.pid : undefined;
  const proven = new Set([
    ...source.withEnvironment(`${TASK_MARKER}=${task.key}`),
    ...(task.writesTo ? source.writersOf(task.writesTo) : []),
  ]);
  const isKnown = (row: ProcessRow): boolean =>
    known.some(({ pid, startTime }) => pid === row.pid && startTime === row.startTime);
  const found = new Set(table.filter((row) => row.pid === root || proven.has(row.pid) || isKnown(row)));
  // A group's number can be reused as a pid can, so it counts only while a proven process is in it.
  for (const member of found) {
    const sharesGroup = (row: ProcessRow): boolean => member.group === task.process?.pid && row.group === member.group;
    for (const row of table) if (row.parent === member.pid || sharesGroup(row)) found.add(row);
  }
  return [...found].filter(({ pid }) => pid !== process.pid && pid !== task.watcher.pid);
}

/** Catches children that are forked faster than we can list them. tree-kill crashes its caller where `ps` is missing. */
async function killTree({ process: root }: Task): Promise<void> {
  const [lister] = findPrograms(process.platform === 'darwin' ? 'pgrep' : 'ps');
  if (!root || !isAlive(root) || root.pid <= 1) return;
  // Whatever it fails to kill, the pass that follows finds and reports.
  if (lister) await new Promise((resolve) => treeKill(root.pid, 'SIGKILL', resolve));
  sendSignal(-root.pid, 'SIGKILL');
}
