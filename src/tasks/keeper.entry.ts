// One keeper runs one background command. It owns the log and records the exit, whoever else is still alive.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants as fsConstants, openSync, read, realpathSync, rmSync, writeSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { explain } from '../system/errors.ts';
import { makePrivateDir } from '../system/fs/durable.ts';
import { logFault } from '../system/log-fault.ts';
import type { Exit } from '../system/process/exit.ts';
import { exitCodeOf, toExit } from '../system/process/exit.ts';
import { identify, identifySelf } from '../system/process/identity.ts';
import { withTimeout } from '../system/time.ts';
import { type KeeperNews, type KeeperOrder, LINK_FD, RELAY_FD, TASK_MARKER } from './keeper-link.ts';
import { createLogWriter } from './log.ts';
import { ending, type Task, taskLogDir, updateTask } from './registry.ts';

/** After the shell exits, how long to wait for the end of its output. Something that it started may hold the pipe. */
const LAST_OUTPUT_MS = 300;
const RECORD_RETRY_MS = 2000;
/** About an hour of retries, for a disk that is full when the command ends. */
const RECORD_TRIES = 1800;

type Order = KeeperOrder & { env: NodeJS.ProcessEnv };

// `pkill node`, aimed at a dev server, should not take its keeper too.
process.title = 'claude-safe keeper';

const link = new Socket({ fd: LINK_FD });
let isRelaying = false;
link.on('error', () => link.destroy()).on('close', stopRelaying);
const tell = (news: KeeperNews): boolean => link.write(`${JSON.stringify(news)}\n`);

void readOrder()
  .then((order) => {
    isRelaying = order.relays && !link.destroyed;
    return keep(order);
  })
  .catch(async (error: unknown) => {
    tell({ failed: explain(error) });
    link.end();
    await logFault('a keeper failed', error);
  });

async function readOrder(): Promise<Order> {
  const chunks: Buffer[] = [];
  return new Promise((resolve) => {
    link.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      if (chunk.includes('\n')) resolve(JSON.parse(Buffer.concat(chunks).toString()));
    });
  });
}

async function keep({ key, argv: [file = '', ...args], env, maxLogBytes }: Order): Promise<void> {
  const pipe = await openPipe(taskLogDir(key));
  // Recorded before the command starts: if this fails, the proxy can still run it.
  await updateTask(key, () => ({ kept: true, watcher: identifySelf(), cwd: process.cwd(), writesTo: pipe.path }));
  const child = spawn(file, args, {
    detached: true,
    env: { ...env, [TASK_MARKER]: key },
    stdio: ['ignore', pipe.writer, pipe.writer],
  });
  const shell = child.pid === undefined ? undefined : identify(child.pid);
  const exited = new Promise<Exit>((resolve) => child.once('exit', (...exit) => resolve(toExit(...exit))));
  closeSync(pipe.writer);
  await once(child, 'spawn');
  process.chdir('/');
  process.on('SIGTERM', () => void import('./stop.ts').then(({ stopTask }) => stopTask(key)));
  const drained = copyOutput(pipe.reader, key, maxLogBytes);
  tell({ started: true });
  await record(key, () => ({ process: shell }));

  const exit = await exited;
  await withTimeout(LAST_OUTPUT_MS, drained);
  const recorded = record(key, (task) => ({
    ...ending(task, exitCodeOf(exit)),
    reported: task.reported || (isRelaying && !task.moved),
  }));
  await withTimeout(RECORD_RETRY_MS, recorded);
  tell({ exit });
  link.end();
  await Promise.all([recorded, drained]);
  rmSync(pipe.path, { force: true });
}

/** A real pipe: Node's own are sockets, on which `echo > /dev/stderr` fails. Its name also finds stray writers. */
async function openPipe(dir: string): Promise<{ path: string; reader: number; writer: number }> {
  await makePrivateDir(dir);
  const path = join(realpathSync(dir), 'pipe');
  execFileSync('mkfifo', ['-m', '600', path], { stdio: 'ignore' });
  // Opening either end waits for the other, unless this one is open.
  const opener = openSync(path, fsConstants.O_RDONLY | fsConstants.O_NONBLOCK);
  const writer = openSync(path, 'w');
  const reader = openSync(path, 'r');
  closeSync(opener);
  return { path, reader, writer };
}

async function copyOutput(reader: number, key: string, maxLogBytes: number): Promise<void> {
  const log = createLogWriter(taskLogDir(key), maxLogBytes);
  const buffer = Buffer.allocUnsafe(65_536);
  const readPipe = promisify(read);
  for (;;) {
    const { bytesRead } = await readPipe(reader, buffer, 0, buffer.length, null);
    if (bytesRead === 0) return log.close();
    log.write(buffer.subarray(0, bytesRead));
    relay(buffer.subarray(0, bytesRead));
  }
}

function relay(bytes: Buffer): void {
  try {
    if (isRelaying) writeSync(RELAY_FD, bytes);
  } catch {
    // Claude Code's copy is beyond our help; the log still gets everything.
    stopRelaying();
  }
}

// Once the proxy is gone nobody reads Claude Code's file, and nobody caps it.
function stopRelaying(): void {
  if (isRelaying) closeSync(RELAY_FD);
  isRelaying = false;
}

async function record(key: string, change: (task: Task) => Partial<Task>): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      await updateTask(key, change);
      return;
    } catch (error) {
      if (tries === RECORD_TRIES) throw error;
      await sleep(RECORD_RETRY_MS);
    }
  }
}
