import { readSync, realpathSync, writeSync } from 'node:fs';
import { ReadStream } from 'node:tty';
import { hasCode, ifExistsSync } from '../system/errors.ts';
import { hideFromChildren } from '../system/process/descriptors.ts';
import { type Exit, signalNamed } from '../system/process/exit.ts';
import { withTimeout } from '../system/time.ts';
import { loadAddon } from './addon.ts';
import type { Program, Size } from './child.ts';

/** Retrying a full buffer at once would cost half a core during a large paste. */
const WRITE_RETRY_MS = 4;
/** More than a pty can buffer, so the final drain ends even if something left behind keeps writing. */
const DRAIN_LIMIT_BYTES = 1 << 20;
/** How long the pty may stay open after the program's end: something that it started may still hold it. */
const LINGER_MS = 200;
/** For the user and the group that the program runs as. */
const SAME_ID = -1;

export type Pty = {
  pid: number;
  exited: Promise<Exit>;
  /** Resolves once the pty has taken all of `bytes`. Writes keep their order. */
  write(bytes: Buffer): Promise<void>;
  resize(size: Size): void;
  pause(): void;
  resume(): void;
};

/** `onOutput` gets one character for each byte. */
export function openPty({ file, args, env, cwd }: Program, size: Size, onOutput: (latin1: string) => void): Pty {
  const { addon, spawnHelper } = loadAddon();
  const dir = cwd ?? logicalCwd(env);
  const variables = Object.entries({ ...env, PWD: dir, TERM: env.TERM || 'xterm' }).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${value}`,
  );
  let onExit: (code: number, signal: number) => void = () => {};
  const ended = new Promise<Exit>((resolve) => {
    onExit = (code, number) => {
      const signal = number ? signalNamed(number) : undefined;
      resolve(signal ? { signal } : { code });
    };
  });
  // Spawning as UTF-8 sets IUTF8; reading as Latin-1 then keeps every byte.
  const { pid, fd } = addon.fork(
    file,
    args,
    variables,
    dir,
    size.columns,
    size.rows,
    SAME_ID,
    SAME_ID,
    true,
    spawnHelper,
    onExit,
  );
  hideFromChildren(fd);
  const socket = readMaster(fd, onOutput);
  const closed = new Promise((resolve) => socket.once('close', resolve));

  return {
    pid,
    exited: ended.then(async (exit) => {
      await withTimeout(LINGER_MS, closed);
      socket.destroy();
      return exit;
    }),
    write: createWriter(fd, () => socket.destroyed),
    resize({ columns, rows }) {
      if (!socket.destroyed) addon.resize(fd, columns, rows, 0, 0);
    },
    pause: () => socket.pause(),
    resume: () => socket.resume(),
  };
}

function readMaster(master: number, onOutput: (latin1: string) => void): ReadStream {
  const socket = new ReadStream(master).setEncoding('latin1').on('data', onOutput);
  socket.on('error', (error) => {
    // On Linux, EIO says that the last process has closed its side.
    if (!hasCode(error, 'EIO', 'EAGAIN')) throw error;
  });
  // Destroying the socket would drop whatever is still unread.
  const destroy = socket.destroy.bind(socket);
  socket.destroy = (error) => {
    if (!socket.destroyed) {
      while (socket.readableLength > 0) socket.read();
      drainMaster(master, onOutput);
    }
    return destroy(error);
  };
  return socket;
}

function drainMaster(master: number, onOutput: (latin1: string) => void): void {
  const buffer = Buffer.allocUnsafe(65_536);
  try {
    for (let total = 0, length = 1; length > 0 && total < DRAIN_LIMIT_BYTES; total += length) {
      length = readSync(master, buffer);
      onOutput(buffer.toString('latin1', 0, length));
    }
  } catch (error) {
    if (!hasCode(error, 'EAGAIN', 'EIO')) throw error;
  }
}

function createWriter(master: number, isClosed: () => boolean): Pty['write'] {
  const waiting: { bytes: Buffer; done(): void }[] = [];

  function flush(): void {
    for (let next = waiting[0]; next; next = waiting[0]) {
      next.bytes = next.bytes.subarray(isClosed() ? next.bytes.length : writeSome(master, next.bytes));
      if (next.bytes.length > 0) return void setTimeout(flush, WRITE_RETRY_MS);
      waiting.shift()?.done();
    }
  }

  return (bytes) =>
    new Promise((done) => {
      if (waiting.push({ bytes, done }) === 1) flush();
    });
}

function writeSome(master: number, bytes: Buffer): number {
  try {
    return writeSync(master, bytes);
  } catch (error) {
    if (hasCode(error, 'EAGAIN', 'EIO')) return 0;
    throw error;
  }
}

/** The shell's own name for the folder, links and all, where that is still true. */
function logicalCwd({ PWD }: NodeJS.ProcessEnv): string {
  return PWD && ifExistsSync(() => realpathSync.native(PWD)) === process.cwd() ? PWD : process.cwd();
}
