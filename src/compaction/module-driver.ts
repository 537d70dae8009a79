import type { Driver, Submission } from '../claude/screen/typing.ts';
import type { ModuleOrder, RequestOf } from '../protocol/messages.ts';
import { SafeError } from '../system/errors.ts';
import { withTimeout } from '../system/time.ts';

/** Below the module's own time limit for one request. */
const LONG_POLL_MS = 240_000;

/** The module turns an order down at once, but reports on a compaction only at its end, and that report can be lost. */
const REFUSAL_MS = 2000;

type Outcome = RequestOf<'module/outcome'>;

/** Gives orders to our module inside Claude Code, which keeps a request open to receive them. */
export class ModuleDriver implements Driver {
  hasAsked = false;
  private listener: ((order: ModuleOrder | undefined) => void) | undefined;
  private readonly awaited = new Map<number, (outcome: Outcome) => void>();
  private serial = 0;

  constructor(private readonly onLateFailure: (error: string) => void) {}

  /** Answers the module's request with the next order, or with none after a while. */
  nextOrder(gone: AbortSignal): Promise<ModuleOrder | undefined> {
    this.hasAsked = true;
    this.listener?.(undefined);
    return new Promise((resolve) => {
      const answer = (order?: ModuleOrder): void => {
        clearTimeout(timer);
        if (this.listener === answer) this.listener = undefined;
        resolve(order);
      };
      const timer = setTimeout(answer, LONG_POLL_MS);
      gone.addEventListener('abort', () => answer());
      this.listener = answer;
    });
  }

  takeOutcome(outcome: Outcome): void {
    this.awaited.get(outcome.id)?.(outcome);
    this.awaited.delete(outcome.id);
  }

  /** Shows a line at once, if the module is listening. */
  show(text: string): boolean {
    const { listener } = this;
    listener?.({ id: ++this.serial, action: 'notice', text });
    return listener !== undefined;
  }

  async attempt(input: Submission, signal: AbortSignal): Promise<'done' | 'busy'> {
    if (!this.listener) return 'busy';
    const id = ++this.serial;
    const outcome = new Promise<Outcome>((resolve) => this.awaited.set(id, resolve));
    this.listener('prompt' in input ? { id, action: 'submit', text: input.prompt } : { id, action: input.command });
    const early = await withTimeout(REFUSAL_MS, outcome);
    if (early?.error) throw new SafeError('ORDER_FAILED', early.error);
    if (!early) void outcome.then(({ error }) => error && !signal.aborted && this.onLateFailure(error));
    return early?.isBusy ? 'busy' : 'done';
  }
}
