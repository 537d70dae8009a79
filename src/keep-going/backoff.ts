import { awakeNow } from '../system/awake.ts';
import { count } from '../system/text/format.ts';
import { HOUR_MS } from '../system/time.ts';

const FIRST_DELAY_MS = 2000;
const LONGEST_DELAY_MS = 10 * 60_000;
/** Clocks differ, and a request just before a limit lifts is wasted. */
const AFTER_RESET_MS = 5000;
/** Waiting does not cure an empty or an overlong reply, and each further try costs a whole request. */
const MOST_TRIES_WITHOUT_WAITING = 3;

/** Something that ended a turn before its work was done, and that another try may get past. */
export type Setback = {
  kind: 'error' | 'output-limit' | 'empty-reply';
  text: string;
  /** When a usage limit lifts, in milliseconds since 1970. */
  resetsAt?: number;
};

/** Decides how long to wait after each setback, and when to give up. Only time awake counts as waiting. */
export class Backoff {
  private setbacks: Setback['kind'][] = [];
  private startedAt: number | undefined;

  constructor(private readonly limitHours: number) {}

  noteProgress(): void {
    this.setbacks = [];
    this.startedAt = undefined;
  }

  next({ kind, text, resetsAt }: Setback): { delayMs: number } | { giveUp: string } {
    const tries = this.setbacks.filter((earlier) => earlier !== 'error').length;
    if (kind !== 'error' && tries >= MOST_TRIES_WITHOUT_WAITING)
      return { giveUp: `Gave up after ${count(tries, 'more try', 'more tries')}: ${text}` };
    this.startedAt ??= awakeNow();
    const growing = Math.min(FIRST_DELAY_MS * 2 ** this.setbacks.length, LONGEST_DELAY_MS);
    const delayMs = Math.max(growing, resetsAt ? resetsAt + AFTER_RESET_MS - Date.now() : 0);
    this.setbacks.push(kind);
    return awakeNow() + delayMs - this.startedAt > this.limitHours * HOUR_MS
      ? { giveUp: `Gave up, since the wait would pass ${count(this.limitHours, 'hour')} (keepGoingHours): ${text}` }
      : { delayMs };
  }
}
