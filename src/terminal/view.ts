import { spawn, spawnSync } from 'node:child_process';
import type { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode } from '../system/errors.ts';
import { hiddenDescriptors } from '../system/process/descriptors.ts';
import { flushStdout } from '../system/text/stdio.ts';
import type { Size } from './child.ts';
import { createModeTracker } from './modes.ts';

/** Lets the child's last words before a stop ("suspended") arrive, and our own stop take effect. */
const SUSPEND_SETTLE_MS = 20;

// Remembers the last line it was sent, and prints that if its input ends: only `kill -9` makes it anything but empty.
const WATCHDOG = 'while IFS= read -r line; do undo=$line; done; printf %s "$undo"';

/** What a view tells the pty that it is attached to. */
export type ViewListener = {
  keys(bytes: Buffer): void;
  resized(size: Size): void;
  /** It has caught up with the output. */
  drained(): void;
  /** Someone outside the terminal wants the program stopped. */
  stopRequested(): void;
};

/** A terminal that shows a pty, for as long as it is attached. */
export type View = {
  size(): Size;
  open(listener: ViewListener): void;
  /** False when the terminal is behind. */
  write(latin1: string): boolean;
  holdKeys(isHeld: boolean): void;
  /** Gives the terminal back to the user's shell. Resolves after `fg`. */
  suspend(): Promise<void>;
  /** Undoes whatever modes the program left on. */
  resetModes(): void;
  /** Leaves the terminal as it was, once all is written. */
  close(): Promise<void>;
};

/** The terminal that this process runs in. */
export class OwnTerminal implements View {
  private watchdog: Writable | null | undefined;
  private readonly modes = createModeTracker((undo) => this.watchdog?.write(`${undo}\n`));
  private listener: ViewListener | undefined;

  size(): Size {
    return { columns: process.stdout.columns || 80, rows: process.stdout.rows || 24 };
  }

  open(listener: ViewListener): void {
    this.listener = listener;
    process.stdin.on('error', ignoreHangUp).on('data', listener.keys).resume();
    process.stdout.on('error', ignoreHangUp).on('error', listener.drained).on('drain', listener.drained);
    // Node asks both streams for their size when the window changes, which fails once the terminal is closed.
    process.stderr.on('error', ignoreHangUp);
    process.stdout.on('resize', () => listener.resized(this.size()));
    this.watchdog = spawn('/bin/sh', ['-c', WATCHDOG], {
      detached: true,
      stdio: ['pipe', 1, 'ignore', ...hiddenDescriptors()],
    }).stdin?.on('error', ignoreHangUp);
    setBlocking(false);
    setRawMode(true);
    this.followSignals('on');
  }

  write(latin1: string): boolean {
    const { stdout } = process;
    const hasRoom = stdout.write(latin1, 'latin1');
    this.modes.scan(latin1);
    return hasRoom || !stdout.writable || stdout.errored !== null;
  }

  holdKeys(isHeld: boolean): void {
    if (isHeld || !this.listener) process.stdin.pause();
    else process.stdin.resume();
  }

  async suspend(): Promise<void> {
    await sleep(SUSPEND_SETTLE_MS);
    await flushStdout();
    setRawMode(false);
    this.followSignals('off');
    // The whole group, as the terminal would do: a launcher such as npm stands between the shell and us.
    process.kill(0, 'SIGTSTP');
    await sleep(SUSPEND_SETTLE_MS);
    this.followSignals('on');
    retakeTerminal();
  }

  resetModes(): void {
    this.write(this.modes.undo());
  }

  async close(): Promise<void> {
    this.followSignals('off');
    this.listener = undefined;
    process.stdin.pause();
    this.resetModes();
    this.watchdog?.end('\n');
    await flushStdout();
    setBlocking(true);
    setRawMode(false);
  }

  private followSignals(change: 'on' | 'off'): void {
    if (this.listener) process[change]('SIGTSTP', this.listener.stopRequested)[change]('SIGCONT', retakeTerminal);
  }
}

// The shell resets the terminal whenever we stop, and the window may have changed meanwhile.
function retakeTerminal(): void {
  setRawMode(false);
  setRawMode(true);
  process.emit('SIGWINCH', 'SIGWINCH');
}

function setRawMode(isRaw: boolean): void {
  if (process.stdin.destroyed) return;
  process.stdin.setRawMode(isRaw);
  // Node's raw mode still turns \n into \r\n, which the inner pty has done already.
  if (isRaw)
    spawnSync('stty', ['-opost'], {
      stdio: ['inherit', 'ignore', 'ignore'],
      env: { PATH: `/bin:/usr/bin:${process.env.PATH}` },
    });
}

// A closed terminal fails every read and write. Its SIGHUP is what tells us.
function ignoreHangUp(error: unknown): void {
  if (!hasCode(error, 'EIO', 'EPIPE', 'ENXIO', 'EBADF', 'ERR_STREAM_DESTROYED')) throw error;
}

// Node writes to a terminal synchronously, so a stalled ssh link would freeze the mirror and every hook with it.
function setBlocking(isBlocking: boolean): void {
  (process.stdout as { _handle?: { setBlocking?(value: boolean): void } })._handle?.setBlocking?.(isBlocking);
}
