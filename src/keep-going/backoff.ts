import type { ApiError } from '../claude/transcript/api-errors.ts';
import { HOUR_MS } from '../system/time.ts';

const FIRST_DELAY_MS = 2000;
const LONGEST_DELAY_MS = 10 * 60_000;
/** Clocks differ, and a request just before a limit lifts is wasted. */
const AFTER_RESET_MS = 5000;

/** Spaces out the tries after passing errors, for the versions that do not. */
export class Backoff {
  private tries = 0;
  private startedAt: number | undefined;

  constructor(private readonly limitHours: number) {}

  noteProgress(): void {
    this.tries = 0;
    this.startedAt = undefined;
  }

  /** How long to wait before the next try. Undefined if that would go past the limit. */
  next({ resetsAt }: ApiError, now = Date.now()): number | undefined {
    this.startedAt ??= now;
    const growing = Math.min(FIRST_DELAY_MS * 2 ** this.tries++, LONGEST_DELAY_MS);
    const delayMs = Math.max(growing, resetsAt ? resetsAt + AFTER_RESET_MS - now : 0);
    return now + delayMs - this.startedAt > this.limitHours * HOUR_MS ? undefined : delayMs;
  }
}
