import { identify, isAlive, type ProcessIdentity, sendSignal } from '../../system/process/identity.ts';
import type { Keyboard } from '../../terminal/child.ts';
import { createKeyDecoder } from '../../terminal/keys.ts';

const POLL_MS = 250;
/** The hook that tells of an exit or a `/clear` follows the killing of the stand-ins within about half a second. */
const VERDICT_MS = 4000;
/** A stop from Claude Code's task list follows a key at once. */
const KEY_MS = 2000;

/**
 * Claude Code kills a stand-in in the same way whether the user stops its task, the session or a subagent ends, or
 * it frees memory while idle. Only the first should reach the real command, so this looks at what happens around the death.
 */
export class StandIns {
  private readonly standIns = new Map<string, ProcessIdentity>();
  /** Tasks whose subagent has ended, and taken their stand-ins with it. */
  private readonly orphans = new Set<string>();
  private timer: NodeJS.Timeout | undefined;
  private lastKeyAt = 0;
  private lastEndAt = 0;

  constructor(
    private readonly keyboard: Keyboard | undefined,
    /** Whether someone whose keys we do not see can stop tasks, such as a program at the other end of stdin. */
    private readonly hasHost: boolean,
    private readonly onStopped: (key: string) => void,
  ) {
    const decode = createKeyDecoder();
    keyboard?.onKeys((bytes) => {
      if (decode(bytes).some((key) => key === 'text' || key === 'enter' || key === 'click'))
        this.lastKeyAt = Date.now();
    });
  }

  watch(key: string, pid: number): void {
    const standIn = identify(pid);
    if (standIn) this.standIns.set(key, standIn);
    this.timer ??= setInterval(() => this.poll(), POLL_MS).unref();
  }

  get count(): number {
    return this.standIns.size;
  }

  /** Ends the stand-ins, but not their commands. Returns how many there were. */
  releaseAll(): number {
    const released = [...this.standIns.values()].filter(
      (standIn) => isAlive(standIn) && sendSignal(standIn.pid, 'SIGUSR2'),
    );
    this.standIns.clear();
    return released.length;
  }

  noteOrphans(keys: string[]): void {
    for (const key of keys) this.orphans.add(key);
  }

  noteSessionEnd(): void {
    this.lastEndAt = Date.now();
  }

  private poll(): void {
    for (const [key, { pid }] of this.standIns) {
      if (sendSignal(pid, 0)) continue;
      this.standIns.delete(key);
      const diedAt = Date.now();
      if (this.keyboard ? diedAt - this.lastKeyAt > KEY_MS : !this.hasHost) continue;
      setTimeout(
        () => this.lastEndAt < diedAt - VERDICT_MS && !this.orphans.has(key) && this.onStopped(key),
        VERDICT_MS,
      ).unref();
    }
    if (this.standIns.size > 0) return;
    clearInterval(this.timer);
    this.timer = undefined;
  }
}
