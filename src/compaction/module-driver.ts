import * as z from 'zod/mini';
import { SafeError } from '../system/errors.ts';
import type { Order } from './cycle.ts';
import { type Driver, resumePrompt } from './driver.ts';

/** Below the module's own time limit for one request. */
const LONG_POLL_MS = 240_000;

export const helloSchema = z.object({ sessionId: z.string() });
export const outcomeSchema = z.object({ id: z.int(), isBusy: z.optional(z.boolean()), error: z.optional(z.string()) });

type Outcome = z.infer<typeof outcomeSchema>;
type ModuleOrder = { id: number; action: 'compact' | 'clear' | 'submit' | 'notice'; text?: string };

/** Gives orders to our module inside Claude Code, which keeps a request open to receive them. */
export class ModuleDriver implements Driver {
  hasAsked = false;
  private listener: ((order: ModuleOrder | undefined) => void) | undefined;
  private readonly awaited = new Map<number, (outcome: Outcome) => void>();
  private serial = 0;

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

  async attempt(order: Order): Promise<'done' | 'busy'> {
    if (!this.listener) return 'busy';
    const id = ++this.serial;
    const outcome = new Promise<Outcome>((resolve) => this.awaited.set(id, resolve));
    this.listener(
      order.action === 'resume'
        ? { id, action: 'submit', text: resumePrompt(order.afterFailure) }
        : { id, action: order.action },
    );
    const { isBusy, error } = await outcome;
    if (error) throw new SafeError('ORDER_FAILED', error);
    return isBusy ? 'busy' : 'done';
  }
}
