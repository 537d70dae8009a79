import { awakeNow } from '../system/awake.ts';
import { oneLine, shorten } from '../system/text/plain.ts';
import { HOUR_MS } from '../system/time.ts';

const MOST_RESTARTS_IN_A_ROW = 5;
/** Without our module, a call that kills Claude Code at once leaves no record, and the calls before it pass for progress. */
const MOST_RESTARTS_IN_AN_HOUR = 15;
/** The out-of-memory killer may not be done yet. */
const PAUSE_MS = 500;

export type Crash = {
  /** Whether a call or a whole turn was completed. */
  hasProgress: boolean;
  /** The call that was running, or that ran last in a turn that was cut short. */
  lastCall: string | undefined;
  wasCallOpen: boolean;
};

/** Decides whether to start Claude Code again after each crash. */
export class Crashes {
  restartsInARow = 0;
  private times: number[] = [];
  /** The agent's last call before each crash. Getting as far as one of these again is no progress. */
  private readonly suspects = new Set<string>();

  /** `warning` is for the agent. */
  next({ hasProgress, lastCall, wasCallOpen }: Crash): { delayMs: number; warning?: string } | { giveUp: string } {
    this.times = [...this.times.filter((time) => awakeNow() - time < HOUR_MS), awakeNow()];
    // A job that polls always has the same last call. If that call had ended and crashes are rare, it is not to blame.
    const mayBeCause = lastCall !== undefined && (wasCallOpen || this.times.length > 1);
    const suspect = mayBeCause && this.suspects.has(lastCall) ? shorten(oneLine(lastCall), 200) : undefined;
    if (lastCall) this.suspects.add(lastCall);
    if (hasProgress && !suspect) this.restartsInARow = 0;
    if (++this.restartsInARow > MOST_RESTARTS_IN_A_ROW) {
      const cause = suspect ? ` Claude Code keeps dying after this call: ${suspect}` : '';
      return { giveUp: `Gave up after ${MOST_RESTARTS_IN_A_ROW} restarts with no progress.${cause}` };
    }
    if (this.times.length > MOST_RESTARTS_IN_AN_HOUR)
      return { giveUp: `Gave up after ${MOST_RESTARTS_IN_AN_HOUR} restarts within an hour.` };
    return {
      delayMs: PAUSE_MS * this.restartsInARow,
      warning: suspect && `Claude Code has died after this call before, so it may be the cause: ${suspect}`,
    };
  }
}
