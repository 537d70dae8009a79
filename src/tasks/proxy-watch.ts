import type { Keyboard } from '../claude/screen/keys.ts';
import { identify, isAlive, type ProcessIdentity, sendSignal } from '../system/process/identity.ts';

const POLL_MS = 250;
/** The hook that tells of an exit or a `/clear` follows the killing of the proxies within about half a second. */
const VERDICT_MS = 4000;
/** A stop from Claude Code's task list follows a key at once. */
const KEY_MS = 2000;

/**
 * Claude Code kills a proxy in the same way whether the user stops its task, the session or a subagent ends, or
 * it frees memory while idle. Only the first should reach the real command, so this looks at what happens around the death.
 */
export class ProxyWatch {
  private readonly proxies = new Map<string, ProcessIdentity>();
  /** Tasks whose subagent has ended, and taken their proxies with it. */
  private readonly orphans = new Set<string>();
  private timer: NodeJS.Timeout | undefined;
  private lastKeyAt = 0;
  private lastEndAt = 0;

  constructor(
    private readonly keyboard: Keyboard | undefined,
    /** Whether someone whose keys we do not see can stop tasks, such as a program at the other end of stdin. */
    private readonly hasHost: boolean,
    /** Called once for each proxy that has died. */
    private readonly onDeath: (key: string, isStop: boolean) => void,
  ) {
    keyboard?.onKey((key) => {
      if (key === 'text' || key === 'enter' || key === 'click') this.lastKeyAt = Date.now();
    });
  }

  watch(key: string, pid: number): void {
    const proxy = identify(pid);
    if (proxy) this.proxies.set(key, proxy);
    this.timer ??= setInterval(() => this.poll(), POLL_MS).unref();
  }

  /** The keys of the tasks that Claude Code still takes for its own. */
  get keys(): string[] {
    return [...this.proxies].flatMap(([key, proxy]) => (isAlive(proxy) ? key : []));
  }

  /** Another Claude Code has taken them over. Returns their keys. */
  release(): string[] {
    const { keys } = this;
    this.proxies.clear();
    return keys;
  }

  noteOrphans(keys: string[]): void {
    for (const key of keys) this.orphans.add(key);
  }

  noteSessionEnd(): void {
    this.lastEndAt = Date.now();
  }

  private poll(): void {
    for (const [key, { pid }] of this.proxies) {
      if (sendSignal(pid, 0)) continue;
      this.proxies.delete(key);
      const diedAt = Date.now();
      const mayBeStop = this.keyboard ? diedAt - this.lastKeyAt <= KEY_MS : this.hasHost;
      const decide = (): void =>
        this.onDeath(key, mayBeStop && this.lastEndAt < diedAt - VERDICT_MS && !this.orphans.has(key));
      setTimeout(decide, mayBeStop ? VERDICT_MS : 0).unref();
    }
    if (this.proxies.size > 0) return;
    clearInterval(this.timer);
    this.timer = undefined;
  }
}
