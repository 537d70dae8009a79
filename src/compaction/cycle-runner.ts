import { setTimeout as sleep } from 'node:timers/promises';
import { OWN_PROMPT_MARK } from '../claude/transcript/user-words.ts';
import type { ResetRequest } from '../feature/events.ts';
import type { Submission } from '../feature/live.ts';
import { explain, hasCode, SafeError } from '../system/errors.ts';
import { advance, type Cycle, type Effect, type Input, newCycle, type Order, refusalOf } from './cycle.ts';

const RETRY_MS = 100;
/** How long an order may wait for a draft or a dialog to go, and then how long a compaction may take. */
const PATIENCE_MS = 15 * 60_000;
/** How soon a hook must show that Claude Code took the order. */
const CONFIRMATION_MS = 30_000;

const PROMPTS = {
  reset: 'Carry on with the task, from the brief.',
  'failed-reset': 'The compaction failed. Carry on with the task without it.',
  error: 'The last request failed with a temporary error. Carry on with the task.',
  'output-limit': 'Your last reply was cut off at the output limit. Carry on with the task, in smaller pieces.',
  'empty-reply': 'Your last reply was empty. Carry on with the task, or say that it is done.',
  'wake-up': 'The wake-up that you scheduled is due.',
  'command-ended': 'A background command has ended.',
};

export type CycleRunnerOptions = {
  /** Tries to make Claude Code act. `busy` means that it has to wait for a turn, a dialog or a draft. */
  attempt(input: Submission, signal: AbortSignal): Promise<'done' | 'busy'>;
  tellAgent(text: string): void;
  tellUser(text: string): void;
  /** An order failed, or no hook confirmed it. */
  onFailure(error: string): void;
  onRequestChange(): void;
};

/** Runs the cycle's effects. At most one order is in hand at a time. */
export class CycleRunner {
  private cycle: Cycle = newCycle();
  private inHand = new AbortController();

  constructor(private readonly options: CycleRunnerOptions) {}

  get state(): Cycle {
    return this.cycle;
  }

  /** The agent's request, until it has been carried out. An automatic compaction may come first. */
  get request(): ResetRequest | undefined {
    return 'request' in this.cycle.phase ? this.cycle.phase.request : undefined;
  }

  ask(request: ResetRequest, isTurnRunning: boolean): void {
    const refusal = refusalOf(this.cycle, Date.now());
    if (refusal) throw new SafeError('REFUSED', refusal, { hint: 'Carry on without it.' });
    this.feed({ kind: 'request', request, isTurnRunning });
  }

  feed(input: Input): void {
    const { cycle, effects } = advance(this.cycle, input, Date.now());
    const { request } = this;
    this.cycle = cycle;
    if (request !== this.request) this.options.onRequestChange();
    for (const effect of effects) this.apply(effect);
  }

  private apply(effect: Effect): void {
    if (effect.kind === 'tell-agent') this.options.tellAgent(effect.text);
    else if (effect.kind === 'tell-user') this.options.tellUser(effect.text);
    else this.inHand.abort();
    if (effect.kind !== 'order') return;
    this.inHand = new AbortController();
    const { signal } = this.inHand;
    this.carryOut(effect.order, effect.delayMs, signal).catch((error: unknown) => {
      if (!signal.aborted && !hasCode(error, 'ABORT_ERR')) this.options.onFailure(explain(error));
    });
  }

  /** Every way in which an order can succeed leads to a hook that aborts `signal`. */
  private async carryOut(order: Order, delayMs: number, signal: AbortSignal): Promise<void> {
    await sleep(delayMs, undefined, { signal });
    const deadline = Date.now() + PATIENCE_MS;
    while ((await this.options.attempt(submissionFor(order), signal)) !== 'done') {
      if (Date.now() > deadline)
        throw new SafeError('ORDER_FAILED', 'Claude Code was never idle with an empty input box.');
      await sleep(RETRY_MS, undefined, { signal });
    }
    await sleep(CONFIRMATION_MS, undefined, { signal });
    const hasBegun = 'hasBegun' in this.cycle.phase;
    if (hasBegun) await sleep(PATIENCE_MS, undefined, { signal });
    throw new SafeError('ORDER_FAILED', `Claude Code did not ${hasBegun ? 'finish' : 'start'} it in time.`);
  }
}

/** Fixed text, so nothing that an agent wrote is ever typed. The details travel as hook context. */
function submissionFor(order: Order): Submission {
  return order.action === 'resume'
    ? { prompt: `${OWN_PROMPT_MARK} ${PROMPTS[order.after]}` }
    : { command: order.action };
}
