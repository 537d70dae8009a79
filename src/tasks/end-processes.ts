import { setTimeout as sleep } from 'node:timers/promises';
import treeKill from 'tree-kill';
import type { Task } from '../registry/registry.ts';
import { findPrograms } from '../system/process/find-program.ts';
import { sendSignal } from '../system/process/identity.ts';
import type { ProcessRow } from '../system/process/source.ts';
import { nativeSource } from '../system/process/table.ts';
import { TASK_MARKER } from './keeper-link.ts';

/** Time to shut down cleanly between TERM and KILL. */
export const GRACE_MS = 3000;
export const KILL_MS = 2000;
const POLL_MS = 50;

/** What a command's processes can be recognised by. The more is given, the further a stop reaches. */
type Clues = Partial<Pick<Task, 'key' | 'process' | 'leftBehind' | 'writesTo' | 'watcher'>>;

/** Sends TERM and then KILL, and returns the pids that survive. The clues are read afresh, since a keeper may add some. */
export async function endProcesses(clues: () => Clues, graceMs: number = GRACE_MS): Promise<number[]> {
  // Once found, a process stays a target even if the death of its parent hides where it came from.
  let targets: ProcessRow[] = [];
  const signalAll = async (signal: NodeJS.Signals, ms: number): Promise<void> => {
    const signalled = new Set<number>();
    for (const deadline = Date.now() + ms; ; await sleep(POLL_MS)) {
      targets = await findProcesses(clues(), targets);
      for (const { pid } of targets) if (!signalled.has(pid)) sendSignal(pid, signal);
      for (const { pid } of targets) signalled.add(pid);
      if (targets.length === 0 || Date.now() >= deadline) return;
    }
  };
  await signalAll('SIGTERM', graceMs);
  if (targets.length === 0) return [];
  const shell = targets.find(({ pid }) => pid === clues().process?.pid);
  if (shell) await killTree(shell.pid);
  await signalAll('SIGKILL', KILL_MS);
  return targets.map(({ pid }) => pid);
}

/** The command's tree, its process group, all that carry its marker or write to its output, and their descendants. */
async function findProcesses(clues: Clues, earlier: ProcessRow[]): Promise<ProcessRow[]> {
  const { key, process: shell, leftBehind = [], writesTo, watcher } = clues;
  const [table, marked, writers] = await Promise.all([
    nativeSource.list(),
    key ? nativeSource.withEnvironment(`${TASK_MARKER}=${key}`) : [],
    writesTo ? nativeSource.writersOf(writesTo) : [],
  ]);
  const recorded = [...(shell ? [shell] : []), ...leftBehind].filter(({ bootId }) => bootId === nativeSource.bootId());
  const isProven = (row: ProcessRow): boolean =>
    [...marked, ...writers].includes(row.pid) ||
    [...recorded, ...earlier].some(({ pid, startTime }) => pid === row.pid && startTime === row.startTime);
  const found = new Set(table.filter(isProven));
  // A group's number can be reused as a pid can, so it counts only while a proven process is in it.
  for (const member of found) {
    const sharesGroup = (row: ProcessRow): boolean => member.group === shell?.pid && row.group === member.group;
    for (const row of table) if (row.parent === member.pid || sharesGroup(row)) found.add(row);
  }
  return [...found].filter(({ pid }) => pid !== process.pid && pid !== watcher?.pid);
}

/** Catches children that are forked faster than we can list them. tree-kill crashes its caller where `ps` is missing. */
async function killTree(pid: number): Promise<void> {
  const [lister] = findPrograms(process.platform === 'darwin' ? 'pgrep' : 'ps');
  // Whatever it fails to kill, the pass that follows finds and reports.
  if (lister && pid > 1) await new Promise((resolve) => treeKill(pid, 'SIGKILL', resolve));
  sendSignal(-pid, 'SIGKILL');
}
