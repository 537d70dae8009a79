import type { Driver, Submission } from '../feature/live.ts';
import type { ModuleOrder, RequestOf } from '../protocol/messages.ts';
import { SafeError } from '../system/errors.ts';
import { withTimeout } from '../system/time.ts';

/** Below the module's own time limit for one request. */
const LONG_POLL_MS = 240_000;

/** The module reports on a compaction only at its end. If that report is lost, hooks show whether the order was taken. */
const OUTCOME_MS = 30_000;

type Outcome = RequestOf<'module/outcome'>;

/** Gives orders to our module inside Claude Code, which keeps a request open to receive them. */
export class ModuleDriver implements Driver {
  hasAsked = false;
  private listener: ((order: ModuleOrder | undefined) => void) | undefined;
  private readonly awaited = new Map<number, (outcome: Outcome) => void>();
  private serial = 0;

  constructor(private readonly onCompactionFailure: (error: string) => void) {}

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
    // A compaction that had begun fails in the live state, which ends the order. Any other failure is the order's own.
    const checked = outcome.then(({ error, isBusy }) => {
      if (error && 'command' in input && input.command === 'compact') this.onCompactionFailure(error);
      if (error && !signal.aborted) throw new SafeError('ORDER_FAILED', error);
      return isBusy ? ('busy' as const) : ('done' as const);
    });
    return (await withTimeout(OUTCOME_MS, checked)) ?? 'done';
  }
}
