import { explain } from '../system/errors.ts';
import type { Logger } from '../system/log.ts';
import { printable } from '../system/text/plain.ts';

/** What waits to be said to the user and to the agent. Claude Code owns the screen, so nothing is printed in mid-run. */
export class Messages {
  /** Shows a line inside Claude Code at once, where that is possible. */
  show: (line: string) => boolean = () => false;
  /** What is not protected at this moment, and why. */
  readonly faults = new Map<string, string>();
  private readonly pending = new Set<Promise<unknown>>();
  private readonly said = new Set<string>();
  private readonly forUser: string[] = [];
  private readonly forAgent: string[] = [];
  private readonly forExit: string[] = [];

  constructor(private readonly log: Logger) {}

  /** Says a thing once. `alsoAtExit` is for advice that can be followed only after Claude Code has ended. */
  tell(text: string, { key = text, alsoAtExit = false } = {}): void {
    if (this.said.has(key)) return;
    this.said.add(key);
    this.log.warn(text);
    const line = printable(text);
    if (alsoAtExit) this.forExit.push(line);
    if (!this.show(line)) this.forUser.push(line);
  }

  tellAtExit(text: string): void {
    this.forExit.push(printable(text));
  }

  tellAgent(text: string): void {
    this.forAgent.push(text);
  }

  /** Runs `work`. If it fails, the user hears once what is not protected, and the run goes on. */
  async guard<T>(what: string, work: () => Promise<T> | T): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      this.fault(what, error);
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

  fault(what: string, error: unknown): void {
    const reason = explain(error);
    const isRepeat = withoutNumbers(this.faults.get(what)) === withoutNumbers(reason);
    this.faults.set(what, reason);
    this.tell(`Not protected: ${what}. ${reason}`, { key: `fault in ${what}` });
    // A fault that lasts is met several times a second, and may be the log's own.
    if (!isRepeat) this.log.error({ err: error }, `fault in ${what}`);
  }

  /** After a fault in `what`, says that it is over, and lets the next one be told. */
  recovered(what: string): void {
    if (!this.faults.delete(what)) return;
    this.said.delete(`fault in ${what}`);
    this.said.delete(`recovery of ${what}`);
    this.tell(`Protected again: ${what}.`, { key: `recovery of ${what}` });
  }

  takeForUser(): string[] {
    return this.forUser.splice(0);
  }

  takeForAgent(): string[] {
    return this.forAgent.splice(0);
  }

  takeForExit(): string[] {
    return [...new Set([...this.takeForUser(), ...this.forExit.splice(0)])];
  }
}

/** Each try at a write names a temporary file with another number. */
function withoutNumbers(reason: string | undefined): string | undefined {
  return reason?.replace(/\d+/g, '');
}
