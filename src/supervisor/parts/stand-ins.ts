import { sendSignal } from '../../system/processes.ts';
import type { Keyboard } from '../../terminal/child.ts';

const POLL_MS = 250;
/** On exit and on `/clear`, SessionEnd follows the killing of the stand-ins within about half a second. */
const VERDICT_MS = 4000;
/** A stop from Claude Code's task list follows a key at once. */
const KEY_MS = 3000;

/**
 * Claude Code kills a stand-in in the same way whether the user stops its task, the session ends, or it frees memory
 * while idle. Only the first should reach the real command, so this looks at what happens around the death.
 */
export class StandIns {
  private readonly pids = new Map<string, number>();
  private timer: NodeJS.Timeout | undefined;
  private lastKeyAt = 0;
  private lastEndAt = 0;

  constructor(
    private readonly keyboard: Keyboard | undefined,
    private readonly onStopped: (key: string) => void,
  ) {
    keyboard?.onKeys(() => {
      this.lastKeyAt = Date.now();
    });
  }

  watch(key: string, pid: number): void {
    this.pids.set(key, pid);
    this.timer ??= setInterval(() => this.poll(), POLL_MS).unref();
  }

  noteSessionEnd(): void {
    this.lastEndAt = Date.now();
  }

  private poll(): void {
    for (const [key, pid] of this.pids) {
      if (sendSignal(pid, 0)) continue;
      this.pids.delete(key);
      const diedAt = Date.now();
      if (this.keyboard && diedAt - this.lastKeyAt > KEY_MS) continue;
      setTimeout(() => this.lastEndAt < diedAt - VERDICT_MS && this.onStopped(key), VERDICT_MS).unref();
    }
    if (this.pids.size > 0) return;
    clearInterval(this.timer);
    this.timer = undefined;
  }
}
