import type { Observation } from './observations.ts';
import { reduce } from './reducer.ts';
import type { State } from './state.ts';

/** Far longer than any source lags. Anything later than this is taken as if it had happened at the start of that time. */
const KEPT_MS = 30_000;
const MOST_KEPT = 1000;

type Moment = { seen: Observation; arrivedAt: number; after: State };

/**
 * Feeds the reducer in the order in which things happened, and not in the order in which we heard of them.
 * The transcript, the note and the module all lag the hooks by varying amounts. So a late observation is put in its
 * place, and the state is worked out again from there. The result does not depend on which source was the quickest.
 */
export class Timeline {
  private readonly recent: Moment[] = [];

  constructor(private settled: State) {}

  get state(): State {
    return this.recent.at(-1)?.after ?? this.settled;
  }

  /** `arrivedAt` is from a steady clock, so that a change of the system's time upsets the order only for a while. */
  add(seen: Observation, arrivedAt: number = performance.now()): void {
    this.forgetBefore(arrivedAt - KEPT_MS);
    const place = this.recent.findLastIndex((moment) => moment.seen.at <= seen.at) + 1;
    let state = this.recent[place - 1]?.after ?? this.settled;
    this.recent.splice(place, 0, { seen, arrivedAt, after: state });
    for (const moment of this.recent.slice(place)) {
      state = reduce(state, moment.seen);
      moment.after = state;
    }
  }

  private forgetBefore(time: number): void {
    const count = Math.max(
      this.recent.findLastIndex(({ arrivedAt }) => arrivedAt < time) + 1,
      this.recent.length - MOST_KEPT,
    );
    this.settled = this.recent.splice(0, count).at(-1)?.after ?? this.settled;
  }
}
