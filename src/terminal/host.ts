import type { Key, Keyboard } from '../claude/screen/keys.ts';
import { isAlive, lookUp, sendSignal } from '../system/process/identity.ts';
import { waitUntil } from '../system/time.ts';
import type { Child, OutputTap, Program, Size } from './child.ts';
import { prepareJob } from './job.ts';
import { createKeyDecoder } from './keys.ts';
import type { Pty } from './pty.ts';
import { openPty } from './pty.ts';
import type { View } from './view.ts';

/** The user's terminal is of no use meanwhile, so we do not wait for ever for a program that ignores a hang-up. */
const ORPHAN_MS = 15_000;

/** Runs programs in a pty, one after another, and relays each byte for byte to whichever view is attached. */
export class PtyHost {
  private view: View | undefined;
  private running: { pty: Pty; stop(): void } | undefined;
  private readonly outputListeners = new Set<(bytes: Buffer) => void>();
  private keyListeners: ((key: Key) => void)[] = [];
  private readonly decode = createKeyDecoder();
  private holds = 0;

  constructor(
    private readonly scratchDir: string,
    private size: Size,
    private readonly tap?: OutputTap,
  ) {}

  attach(view: View): void {
    this.view = view;
    view.open({
      keys: (bytes) => this.onKeys(bytes),
      resized: (size) => this.resize(size),
      drained: () => this.running?.pty.resume(),
      stopRequested: () => this.running?.stop(),
    });
    this.resize(view.size());
  }

  /** The program goes on unseen. */
  async detach(): Promise<void> {
    const { view } = this;
    this.view = undefined;
    this.running?.pty.resume();
    await view?.close();
  }

  start(program: Program): Child {
    const job = prepareJob(program, this.scratchDir);
    const pty = openPty(job.leader, this.size, (latin1) => this.onOutput(latin1));
    const pid = job.pid(pty.exited);
    const signal = (name: NodeJS.Signals, sign = 1): void =>
      void pid.then((known) => known && this.running?.pty === pty && sendSignal(sign * known, name));
    this.running = { pty, stop: () => signal('SIGTSTP', -1) };

    // When the program stops we stop too, so that the user's shell gets the terminal back.
    let resumed: Promise<void> | undefined;
    const onChildChange = (): void => {
      if (job.takeStop()) resumed = this.view?.suspend() ?? Promise.resolve();
      // The leader notes a stop just before it stops itself. A SIGCONT in between is lost, so each change gets one.
      void resumed?.then(() => sendSignal(pty.pid, 'SIGCONT'));
    };
    process.on('SIGCHLD', onChildChange);
    // The program may have stopped before we listened.
    onChildChange();
    const exited = pty.exited.then(async (exit) => {
      process.off('SIGCHLD', onChildChange);
      await endOfOrphan(await pid);
      this.running = undefined;
      this.keyListeners = [];
      this.outputListeners.clear();
      this.view?.resetModes();
      return job.exitOf(exit);
    });
    return { pid, exited, signal, keyboard: this.keyboardOf(pty) };
  }

  private keyboardOf(pty: Pty): Keyboard {
    return {
      onKey: (listener) => this.keyListeners.push(listener),
      onOutput: (listener) => {
        this.outputListeners.add(listener);
        return () => this.outputListeners.delete(listener);
      },
      takeOver: (work) => this.holdingKeys(work((text) => void pty.write(Buffer.from(text)))),
    };
  }

  private onOutput(latin1: string): void {
    if (this.view?.write(latin1) === false) this.running?.pty.pause();
    const bytes = Buffer.from(latin1, 'latin1');
    this.tap?.output(bytes);
    for (const listener of this.outputListeners) listener(bytes);
  }

  private onKeys(bytes: Buffer): void {
    if (!this.running) return;
    void this.holdingKeys(this.running.pty.write(bytes));
    for (const key of this.decode(bytes)) for (const listener of this.keyListeners) listener(key);
  }

  private resize(size: Size): void {
    this.size = size;
    this.running?.pty.resize(size);
    this.tap?.resize(size);
  }

  private async holdingKeys<T>(work: Promise<T>): Promise<T> {
    this.holds++;
    this.view?.holdKeys(true);
    try {
      return await work;
    } finally {
      if (--this.holds === 0) this.view?.holdKeys(false);
    }
  }
}

/**
 * A shutdown signals the session's leader too, which dies at once. The program then gets a hang-up, but it still runs
 * its last hooks and writes the end of its transcript.
 */
async function endOfOrphan(pid: number | undefined): Promise<void> {
  const orphan = pid && sendSignal(pid, 0) && (await lookUp(pid));
  if (orphan) await waitUntil(() => !isAlive(orphan), ORPHAN_MS);
}
