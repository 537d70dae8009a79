import { explain } from '../system/errors.ts';
import type { Logger } from '../system/log.ts';

/** Work can succeed once and fail again at the next try, so a fault counts as over only after this long without it. */
const QUIET_MS = 2000;
/** Each time that a fault comes back, the quiet time grows by this factor, so that the user is not told of it all day. */
const QUIET_GROWTH = 10;

type Fault = {
  reason: string;
  /** The kinds of error that the user has been told of. */
  toldKinds: Set<string>;
  /** The pieces of work that have failed and not succeeded since. */
  failing: Set<string>;
  clearing?: NodeJS.Timeout;
};

/** What is not protected at the moment. `what` names the protection in the user's words, and `work` one step of it. */
export class Faults {
  private readonly open = new Map<string, Fault>();
  private readonly timesCleared = new Map<string, number>();

  constructor(
    private readonly log: Logger,
    private readonly announce: (line: string) => void,
  ) {}

  /** The latest reason for each protection that has failed. */
  get reasons(): Map<string, string> {
    return new Map([...this.open].map(([what, { reason }]) => [what, reason]));
  }

  noteFailure(what: string, work: string, error: unknown): void {
    const reason = explain(error);
    const fault = this.open.get(what) ?? { reason, toldKinds: new Set(), failing: new Set() };
    this.open.set(what, fault);
    fault.reason = reason;
    fault.failing.add(work);
    clearTimeout(fault.clearing);
    // A lasting fault is met several times a second, each time with the name of another file.
    const kind = (error as NodeJS.ErrnoException | undefined)?.code ?? reason.replace(/\d+/g, '');
    if (fault.toldKinds.has(kind)) return;
    fault.toldKinds.add(kind);
    this.announce(`Not protected: ${what}. ${reason}`);
    this.log.error({ err: error }, `fault in ${what}`);
  }

  noteSuccess(what: string, work: string): void {
    const fault = this.open.get(what);
    if (!fault?.failing.delete(work) || fault.failing.size > 0) return;
    const quietMs = QUIET_MS * QUIET_GROWTH ** Math.min(this.timesCleared.get(what) ?? 0, 3);
    fault.clearing = setTimeout(() => this.clear(what), quietMs).unref();
  }

  clear(what: string): void {
    clearTimeout(this.open.get(what)?.clearing);
    if (!this.open.delete(what)) return;
    this.timesCleared.set(what, (this.timesCleared.get(what) ?? 0) + 1);
    this.announce(`Protected again: ${what}.`);
  }
}
