import type { BareRun, Session } from '../feature/run.ts';
import type { Observation, Sign } from './observations.ts';
import { initialState, type State } from './state.ts';
import { Timeline } from './timeline.ts';

/** The log names no text of the user's or the agent's. */
const TEXT_FIELDS = { text: undefined, summary: undefined, call: undefined };

/** Holds the live state, and tells features what each change of it means. */
export class Tracker {
  private readonly timeline: Timeline;

  constructor(
    private readonly run: BareRun,
    private readonly currentSession: () => Session | undefined,
  ) {
    const start = { at: Date.now(), startsTurn: run.invocation.startsTurn, expectsHooks: !run.hooksOffBy };
    this.timeline = new Timeline(initialState(start));
  }

  get state(): State {
    return this.timeline.state;
  }

  /** Signs that come together are one change. One with no time of its own has happened just now. */
  observe(...signs: (Sign | Observation)[]): void {
    const before = this.state;
    const now = Date.now();
    for (const sign of signs) {
      const seen = { at: now, ...sign };
      this.timeline.add(seen);
      this.run.log.debug({ seen: { ...seen, ...TEXT_FIELDS } }, 'observed');
    }
    if (this.state !== before) this.announce(before, this.state);
  }

  private announce(before: State, state: State): void {
    const { events } = this.run;
    const { compaction } = state;
    const session = this.currentSession();
    // Why a turn goes on or ends comes before the end itself, on which a feature may act.
    if (state.wasSentBack && !before.wasSentBack) void events.emit('sentBack', {});
    if (state.isCalledOff && state.interruptions > before.interruptions) void events.emit('calledOff', {});
    const hasEnded = compaction?.phase === 'recorded' || compaction?.phase === 'failed';
    const isSame =
      compaction?.phase === before.compaction?.phase && compaction?.startedAt === before.compaction?.startedAt;
    if (hasEnded && !isSame && session) void events.emit('compactionEnded', { compaction, session });
    if (state.isTurnRunning !== before.isTurnRunning)
      void events.emit(state.isTurnRunning ? 'turnStarted' : 'turnEnded', {});
    void events.emit('changed', { state, before });
  }
}
