// Commands that were already running when they became background work: by a timeout, by Ctrl-B, or as a Monitor.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isCommandScript, taskIdOfOutput } from '../claude/cli/task-output.ts';
import { makePrivateDir, PRIVATE_FILE } from '../system/fs/durable.ts';
import { packageFile } from '../system/fs/paths.ts';
import { hiddenDescriptors } from '../system/process/descriptors.ts';
import type { ProcessIdentity } from '../system/process/identity.ts';
import { identify, isAlive, sendSignal } from '../system/process/identity.ts';
import type { ProcessRow } from '../system/process/table.ts';
import { nativeSource } from '../system/process/table.ts';
import { waitUntil } from '../system/time.ts';
import type { Task } from './registry.ts';
import { readTask } from './registry.ts';

const START_MS = 5000;
const MONITOR_MS = 500;

/** The processes that the shell prefix makes of a foreground command, from Claude Code's child down. */
type Wrapped = { proxy: number; link: number; shell: ProcessIdentity };

export type WatcherOrder = {
  key: string;
  shell: ProcessIdentity;
  maxLogBytes: number;
  exitCodeFile?: string;
  /** Claude Code's file, which the command goes on writing to. */
  output?: string;
  /** The command is stopped when this process is gone. */
  endsWith?: ProcessIdentity;
};

/** Takes the command that writes to `task.writesTo` out of Claude Code's reach. Resolves to the pid that Claude Code still has. */
export async function keepRunningCommand(
  { key, writesTo }: Task,
  exitCodesDir: string,
  maxLogBytes: number,
): Promise<number | undefined> {
  const table = nativeSource.list();
  const wrapped = (writesTo ? nativeSource.writersOf(writesTo) : []).map((pid) => unwrap(pid, table)).find(Boolean);
  if (!wrapped) return undefined;
  const exitCodeFile = await askForExitCode(wrapped.shell, exitCodesDir);
  if (
    !exitCodeFile ||
    !(await startWatcher({ key, shell: wrapped.shell, maxLogBytes, exitCodeFile, output: writesTo }))
  )
    return undefined;
  sendSignal(wrapped.link, 'SIGKILL');
  return wrapped.proxy;
}

/** A Monitor's output goes to Claude Code alone, so it is of no use once that is gone. */
export async function watchMonitor(
  { key, command }: Task,
  claude: ProcessIdentity,
  exitCodesDir: string | undefined,
): Promise<boolean> {
  let shell: ProcessIdentity | undefined;
  await waitUntil(
    () => {
      const table = nativeSource.list();
      const latest = table.findLast(
        ({ pid, parent }) =>
          parent === claude.pid &&
          isCommandScript(nativeSource.commandOf(pid), command) &&
          !taskIdOfOutput(nativeSource.stdoutOf(pid)),
      );
      shell = latest && (isPrefix(latest.pid) ? unwrap(latest.pid, table)?.shell : identify(latest.pid));
      return shell !== undefined;
    },
    MONITOR_MS,
    50,
  );
  return (
    shell !== undefined &&
    startWatcher({
      key,
      shell,
      maxLogBytes: 0,
      endsWith: claude,
      exitCodeFile: exitCodesDir && (await askForExitCode(shell, exitCodesDir)),
    })
  );
}

function unwrap(proxy: number, table: ProcessRow[]): Wrapped | undefined {
  const childOf = (pid: number | undefined): number | undefined => table.find(({ parent }) => parent === pid)?.pid;
  const link = childOf(proxy);
  const recorder = childOf(link);
  const shell = identify(childOf(recorder) ?? 0);
  return link && recorder && shell && [proxy, link, recorder].every(isPrefix) ? { proxy, link, shell } : undefined;
}

function isPrefix(pid: number): boolean {
  return /^\S+ -p .*?\/[0-9a-f]{12}\/prefix /.test(nativeSource.commandOf(pid));
}

/** The recorder writes only into a file that is there. Undefined if the command has ended meanwhile. */
async function askForExitCode(shell: ProcessIdentity, dir: string): Promise<string | undefined> {
  const file = join(dir, String(shell.pid));
  await makePrivateDir(dir);
  await writeFile(file, '', { mode: PRIVATE_FILE });
  if (isAlive(shell)) return file;
  await rm(file);
  return undefined;
}

async function startWatcher(order: WatcherOrder): Promise<boolean> {
  const watcher = spawn(process.execPath, [packageFile('dist/watcher.cjs'), JSON.stringify(order)], {
    cwd: '/',
    detached: true,
    env: { PATH: '/usr/bin:/bin', HOME: process.env.HOME, XDG_STATE_HOME: process.env.XDG_STATE_HOME },
    stdio: ['ignore', 'ignore', 'ignore', ...hiddenDescriptors()],
  });
  await once(watcher, 'spawn');
  watcher.unref();
  const hasTakenOver = (): boolean => readTask(order.key)?.watcher.pid === watcher.pid;
  await waitUntil(() => hasTakenOver() || watcher.exitCode !== null, START_MS);
  return hasTakenOver();
}
