// A command that Claude Code started itself: one that timed out, a sandboxed one, a Monitor. Claude Code ends it on
// exit, and only Claude Code learns its exit code. After a crash it runs on, and we go on saving its output.

import { open } from 'node:fs/promises';
import { isCommandScript, taskIdOfOutput } from '../../claude/cli/task-output.ts';
import { ending, readRecord, type Task, updateTask } from '../../registry/registry.ts';
import { ifExists } from '../../system/errors.ts';
import { identify, identifySelf, isAlive, type ProcessIdentity } from '../../system/process/identity.ts';
import { ancestorsOf, nativeSource } from '../../system/process/table.ts';
import { waitUntil } from '../../system/time.ts';
import { endProcesses } from '../end-processes.ts';
import type { FollowOrder } from '../keeper-link.ts';
import { type Changes, type KeptCommand, poll, record, type Starter } from './keeping.ts';
import { followFile } from './output.ts';

/** How long a command that Claude Code killed on its way out may take to go. */
const DYING_MS = 2000;

/** Undefined if the task has been removed, or another keeper has started its command. */
export async function followCommand(
  key: string,
  order: FollowOrder,
  starter: Starter,
): Promise<KeptCommand | undefined> {
  const task = readRecord(key);
  if (!task) return undefined;
  // Held open, since Claude Code may delete it.
  const file = task.writesTo ? await ifExists(open(task.writesTo, 'r')) : undefined;
  const shell = await findShell(task, order.claude.pid);
  await updateTask(key, ({ kept }) => (kept ? undefined : { watcher: identifySelf(), process: shell }));
  starter.tell({ started: true });
  const ended = awaitEnd(key, order, shell, starter).then((changes) => ({ changes }));
  return { output: file && followFile(file, key, ended), mayOutliveShell: false, ended };
}

async function awaitEnd(
  key: string,
  { claude, isMonitor }: FollowOrder,
  shell: ProcessIdentity | undefined,
  starter: Starter,
): Promise<Changes> {
  const isGone = (): boolean => !shell || !isAlive(shell);
  const isSettledByOthers = (): boolean => {
    const task = readRecord(key);
    return task !== undefined && (task.status !== 'running' || task.watcher.pid !== process.pid);
  };
  const canStillReportEnd = (): boolean => isAlive(claude) && (starter.isConnected() || !isGone());
  await poll(() => starter.reportedEnd !== undefined || isSettledByOthers() || !canStillReportEnd());
  const { reportedEnd } = starter;
  if (isSettledByOthers()) return () => undefined;
  if (reportedEnd) return (task) => ({ ...ending(task, reportedEnd.exitCode), reported: true });
  if (!isAlive(claude)) {
    // A Monitor's output goes to Claude Code alone, so it is of no use now.
    if (isMonitor) await endProcesses(() => ({ process: shell }));
    if (await waitUntil(isGone, DYING_MS)) return (task) => ({ ...ending(task, null), reported: isMonitor });
    await record(key, () => ({ kept: true }));
    starter.release();
    await poll(isGone);
  }
  return (task) => ending(task, task.stopRequested ? null : 'unknown');
}

/** The child of Claude Code that writes to the task's file. A Monitor has no file, and is known by its text. */
async function findShell({ command, writesTo }: Task, claudePid: number): Promise<ProcessIdentity | undefined> {
  const writers = writesTo ? await nativeSource.writersOf(writesTo) : [];
  const table = await nativeSource.list();
  const children = table.filter(({ parent }) => parent === claudePid).map(({ pid }) => pid);
  const writing = writers.flatMap((pid) => [pid, ...ancestorsOf(pid, table)]).find((pid) => children.includes(pid));
  if (writing) return identify(writing);
  for (const pid of children.toReversed()) {
    const isMatch = isCommandScript(await nativeSource.commandOf(pid), command);
    if (isMatch && !taskIdOfOutput(await nativeSource.stdoutOf(pid))) return identify(pid);
  }
  return undefined;
}
