import { readSync, realpathSync, writeSync } from 'node:fs';
import type { ReadStream } from 'node:tty';
import type { IPty } from 'node-pty';
import { hasCode, ifExistsSync } from '../system/errors.ts';
import { hideFromChildren } from '../system/process/descriptors.ts';
import { type Exit, signalNamed } from '../system/process/exit.ts';
import { loadNodePty } from './addon.ts';
import type { Program, Size } from './child.ts';

/** node-pty retries a full buffer at once, which costs half a core during a large paste. */
const WRITE_RETRY_MS = 4;
/** More than a pty can buffer, so the final drain ends even if something left behind keeps writing. */
const DRAIN_LIMIT_BYTES = 1 << 20;

/** The private parts that we use. node-pty is pinned, and test/terminal guards this. */
type UnixPty = IPty & { fd: number; _socket: ReadStream };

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
  const nodePty = loadNodePty();
  // Spawning as UTF-8 sets IUTF8; reading as Latin-1 then keeps every byte.
  const pty = nodePty.spawn(file, args, {
    env: { ...env },
    cwd: cwd ?? logicalCwd(env),
    cols: size.columns,
    rows: size.rows,
  }) as UnixPty;
  const socket = pty._socket.setEncoding('latin1');
  hideFromChildren(pty.fd);
  pty.onData(onOutput);

  // node-pty destroys the socket soon after the child ends, with whatever is still unread.
  const destroy = socket.destroy.bind(socket);
  socket.destroy = (error) => {
    if (!socket.destroyed) {
      while (socket.readableLength > 0) socket.read();
      drainMaster(pty.fd, onOutput);
    }
    return destroy(error);
  };

  return {
    pid: pty.pid,
    exited: new Promise((resolve) => {
      pty.onExit(({ exitCode, signal: number }) => {
        const signal = number ? signalNamed(number) : undefined;
        resolve(signal ? { signal } : { code: exitCode });
      });
    }),
    write: createWriter(pty.fd, () => socket.destroyed),
    resize({ columns, rows }) {
      if (!socket.destroyed) pty.resize(columns, rows);
    },
    pause: () => pty.pause(),
    resume: () => pty.resume(),
  };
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

/** node-pty overwrites PWD with `cwd`, so the shell's own name for the folder, links and all, is given where it is true. */
function logicalCwd({ PWD }: NodeJS.ProcessEnv): string {
  return PWD && ifExistsSync(() => realpathSync.native(PWD)) === process.cwd() ? PWD : process.cwd();
}
