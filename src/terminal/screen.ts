import { spawn, spawnSync } from 'node:child_process';
import { hasCode } from '../system/errors.ts';
import { hiddenDescriptors } from '../system/process/descriptors.ts';
import type { Size } from './child.ts';
import { createModeTracker } from './modes.ts';

/** The user's real terminal, while we relay to it. */
export type Screen = {
  /** False when the terminal is behind; stdout's `drain` follows. */
  write(latin1: string): boolean;
  enterRawMode(): void;
  leaveRawMode(): void;
  /** Undoes whatever modes the child left on, and waits until all is written. */
  close(): Promise<void>;
};

// Remembers the last line it was sent, and prints that if its input ends: only `kill -9` makes it anything but empty.
const WATCHDOG = 'while IFS= read -r line; do undo=$line; done; printf %s "$undo"';

export function screenSize(): Size {
  return { columns: process.stdout.columns || 80, rows: process.stdout.rows || 24 };
}

export function openScreen(): Screen {
  const { stdin, stdout } = process;
  // A closed terminal fails every read and write. Its SIGHUP, which we pass on, is what ends the run.
  const ignoreHangUp = (error: unknown): void => {
    if (!hasCode(error, 'EIO', 'EPIPE', 'ENXIO', 'EBADF', 'ERR_STREAM_DESTROYED')) throw error;
  };
  stdin.on('error', ignoreHangUp);
  stdout.on('error', ignoreHangUp);
  const watchdog = spawn('/bin/sh', ['-c', WATCHDOG], {
    detached: true,
    stdio: ['pipe', 1, 'ignore', ...hiddenDescriptors()],
  });
  watchdog.stdin?.on('error', ignoreHangUp);
  const modes = createModeTracker((undo) => watchdog.stdin?.write(`${undo}\n`));
  setBlocking(false);

  const leaveRawMode = (): void => {
    if (!stdin.destroyed) stdin.setRawMode(false);
  };
  return {
    write(latin1) {
      const hasRoom = stdout.write(latin1, 'latin1');
      modes.scan(latin1);
      return hasRoom || !stdout.writable || stdout.errored !== null;
    },
    enterRawMode() {
      if (stdin.destroyed) return;
      stdin.setRawMode(true);
      // Node's raw mode still turns \n into \r\n, which the inner pty has done already.
      spawnSync('stty', ['-opost'], {
        stdio: ['inherit', 'ignore', 'ignore'],
        env: { PATH: `/bin:/usr/bin:${process.env.PATH}` },
      });
    },
    leaveRawMode,
    async close() {
      stdout.write(modes.undo());
      watchdog.stdin?.end('\n');
      await flushStdout();
      setBlocking(true);
      leaveRawMode();
    },
  };
}

export function flushStdout(): Promise<void> {
  return new Promise((resolve) => process.stdout.write('', () => resolve()));
}

// Node writes to a terminal synchronously, so a stalled ssh link would freeze the mirror and every hook with it.
function setBlocking(isBlocking: boolean): void {
  (process.stdout as { _handle?: { setBlocking?(value: boolean): void } })._handle?.setBlocking?.(isBlocking);
}
