import type { Logger } from '../system/log.ts';
import { printable } from '../system/text/plain.ts';
import { Faults } from './faults.ts';

/** What waits to be said to the user. Claude Code owns the screen, so nothing is printed in mid-run. */
export class Messages {
  /** Shows a line inside Claude Code at once, where that is possible. */
  show: (line: string) => boolean = () => false;
  private readonly openFaults: Faults;
  private readonly pending = new Set<Promise<unknown>>();
  private readonly said = new Set<string>();
  private readonly forUser: string[] = [];
  private readonly forExit: string[] = [];

  constructor(private readonly log: Logger) {
    this.openFaults = new Faults(log, (line) => this.say(line));
  }

  /** What is not protected at this moment, and why. */
  get faults(): Map<string, string> {
    return this.openFaults.reasons;
  }

  /** Says a thing once. `alsoAtExit` is for advice that can be followed only after Claude Code has ended. */
  tell(text: string, { key = text, alsoAtExit = false } = {}): void {
    if (this.said.has(key)) return;
    this.said.add(key);
    this.say(text);
    if (alsoAtExit) this.tellAtExit(text);
  }

  tellAtExit(text: string): void {
    this.forExit.push(printable(text));
  }

  /**
   * Runs `work`. If it fails, the user hears once that `what` is not protected, and the run goes on. The fault is
   * withdrawn when the same work succeeds later. Work is known by its code, so a wrapper around others' work gives a `name`.
   */
  async guard<T>(what: string, work: () => Promise<T> | T, name = String(work)): Promise<T | undefined> {
    try {
      const result = await work();
      this.openFaults.noteSuccess(what, name);
      return result;
    } catch (error) {
      this.openFaults.noteFailure(what, name, error);
      return undefined;
    }
  }

  /** As `guard`, without holding up the caller. The run does not end before `work` has. */
  later(what: string, work: () => Promise<unknown>): void {
    const done: Promise<unknown> = this.guard(what, work).then(() => this.pending.delete(done));
    this.pending.add(done);
  }

  async settle(): Promise<void> {
    while (this.pending.size > 0) await Promise.all(this.pending);
  }

  /** Reports a fault that was met outside `guard`. It stays until `succeeded` or `recovered` is called. */
  fault(what: string, error: unknown): void {
    this.openFaults.noteFailure(what, 'reported', error);
  }

  /** The work whose failure was given to `fault` has now succeeded. */
  succeeded(what: string): void {
    this.openFaults.noteSuccess(what, 'reported');
  }

  /** Withdraws every fault in `what` at once, for a caller that has proof that all of it works again. */
  recovered(what: string): void {
    this.openFaults.clear(what);
  }

  takeForUser(): string[] {
    return this.forUser.splice(0);
  }

  takeForExit(): string[] {
    return [...new Set([...this.takeForUser(), ...this.forExit.splice(0)])];
  }

  private say(text: string): void {
    this.log.warn(text);
    const line = printable(text);
    if (!this.show(line)) this.forUser.push(line);
  }
}
