// A command that the keeper starts itself. It is the keeper's child, so it outlives Claude Code and its exit is known.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, writeSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { ending, readRecord, type Task, taskLogDir, updateTask } from '../../registry/registry.ts';
import { type Exit, exitCodeOf, toExit } from '../../system/process/exit.ts';
import { identify, identifySelf, type ProcessIdentity, sendSignal } from '../../system/process/identity.ts';
import { UNKNOWN } from '../../system/process/source.ts';
import { nativeSource } from '../../system/process/table.ts';
import { waitUntil } from '../../system/time.ts';
import { endProcesses, GRACE_MS } from '../end-processes.ts';
import { CLAUDE_INPUT_FD, CLAUDE_OUTPUT_FD, type StartOrder, TASK_MARKER } from '../keeper-link.ts';
import { type KeptCommand, poll, record, type Starter } from './keeping.ts';
import { followFile, openPipe } from './output.ts';

/** The time that Claude Code gives a command between TERM and KILL after Esc. */
const ESC_GRACE_MS = 1500;

/** A shell that exits at once may have no identity. */
type Shell = { pid: number; identity: ProcessIdentity | undefined; exited: Promise<Exit>; hasExited(): boolean };

/** Undefined for a foreground command that has ended without becoming a task. */
export async function startCommand(key: string, order: StartOrder, starter: Starter): Promise<KeptCommand | undefined> {
  if (order.hasProxy && !readRecord(key)) return startInForeground(key, order, starter);
  const pipe = await openPipe(taskLogDir(key));
  // Recorded before the command starts: if this fails, the proxy can still run it.
  await updateTask(key, () => ({ ...takingCharge(), process: undefined, writesTo: pipe.path }));
  const shell = await spawnShell(key, order, ['ignore', pipe.writer, pipe.writer], starter);
  closeSync(pipe.writer);
  const isRelaying = (): boolean => order.hasProxy && starter.isConnected();
  return {
    output: relayed(pipe.output, isRelaying),
    mayOutliveShell: true,
    ended: record(key, () => ({ process: shell.identity })).then(() => awaitEnd(key, shell, isRelaying)),
  };
}

/** With `keepTimedOut`, every command starts here. It gets a record only if Claude Code sends it to the background. */
async function startInForeground(key: string, order: StartOrder, starter: Starter): Promise<KeptCommand | undefined> {
  const shell = await spawnShell(key, order, [CLAUDE_INPUT_FD, CLAUDE_OUTPUT_FD, CLAUDE_OUTPUT_FD], starter);
  const isDecided = (): boolean => shell.hasExited() || !starter.isConnected() || readRecord(key) !== undefined;
  await Promise.race([shell.exited, poll(isDecided)]);
  const writesTo = readRecord(key)?.writesTo;
  if (!writesTo) {
    // If the proxy is gone, Claude Code has killed it in place of the command.
    if (!starter.isConnected()) await endProcesses(() => ({ process: shell.identity }), ESC_GRACE_MS);
    starter.tell({ exit: await shell.exited });
    return undefined;
  }
  const file = await open(writesTo, 'r');
  await updateTask(key, () => ({ ...takingCharge(), process: shell.identity }));
  const ended = awaitEnd(key, shell, () => false);
  return { output: followFile(file, key, ended), mayOutliveShell: false, ended };
}

function takingCharge(): Partial<Task> {
  return { kept: true, watcher: identifySelf(), cwd: process.cwd() };
}

async function spawnShell(
  key: string,
  { argv: [file = '', ...args], env }: StartOrder,
  stdio: (number | 'ignore')[],
  starter: Starter,
): Promise<Shell> {
  const child = spawn(file, args, { detached: true, env: { ...env, [TASK_MARKER]: key }, stdio });
  const exited = new Promise<Exit>((resolve) => child.once('exit', (...exit) => resolve(toExit(...exit))));
  const { pid = 0 } = child;
  const identity = identify(pid);
  await once(child, 'spawn');
  starter.tell({ started: true });
  return { pid, identity, exited, hasExited: () => child.exitCode !== null || child.signalCode !== null };
}

async function awaitEnd(key: string, shell: Shell, isClaudeListening: () => boolean): KeptCommand['ended'] {
  if (shell.identity?.startTime === UNKNOWN) await stopWhenAsked(key, shell);
  const exit = await shell.exited;
  const leftBehind = await membersOfGroup(shell.pid);
  return {
    exit,
    changes: (task) => ({
      ...ending(task, exitCodeOf(exit)),
      leftBehind,
      reported: task.reported || (isClaudeListening() && !task.moved),
    }),
  };
}

/** Where processes cannot be listed, only the shell's parent can be sure of its pid, so a stop is left to us. */
async function stopWhenAsked(key: string, shell: Shell): Promise<void> {
  const { pid } = shell;
  const isAsked = (): boolean => readRecord(key)?.stopRequested === true;
  await poll(() => shell.hasExited() || isAsked());
  if (shell.hasExited()) return;
  sendSignal(-pid, 'SIGTERM');
  if (!(await waitUntil(() => !sendSignal(-pid, 0), GRACE_MS))) sendSignal(-pid, 'SIGKILL');
}

/**
 * Lists what the shell left running, so that a later stop can find it. By then the group's number may have been reused,
 * and macOS does not show our marker in Apple's own programs.
 */
async function membersOfGroup(leader: number): Promise<ProcessIdentity[] | undefined> {
  if (!sendSignal(-leader, 0)) return undefined;
  const members = (await nativeSource.list()).filter(({ group }) => group === leader);
  return members.map(({ pid, startTime }) => ({ pid, startTime, bootId: nativeSource.bootId() }));
}

/** Copies the output to Claude Code's file while the proxy lives. After that nobody would read or cap that file. */
async function* relayed(output: AsyncIterable<Buffer>, isRelaying: () => boolean): AsyncGenerator<Buffer> {
  let isWritable = true;
  for await (const bytes of output) {
    yield bytes;
    try {
      if (isWritable && isRelaying()) writeSync(CLAUDE_OUTPUT_FD, bytes);
    } catch {
      // We cannot repair Claude Code's copy, but our own log still gets everything.
      isWritable = false;
    }
  }
}
