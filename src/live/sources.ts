import type { HookEvent } from '../claude/hooks/events.ts';
import type { BareRun } from '../feature/run.ts';
import type { AgentOutbox } from './outbox.ts';
import type { SessionFollower } from './session-follower.ts';
import type { Tracker } from './tracker.ts';

/** Completes "Not protected: …" when a source fails. */
export const OBSERVING = 'the state of the run';

/** What every source of observations works with. */
export type Sources = {
  run: BareRun;
  sessions: SessionFollower;
  tracker: Tracker;
  outbox: AgentOutbox;
  /** These get each hook of our Claude Code before the features hear of it, and Claude Code waits for them. */
  hookListeners: ((event: HookEvent) => unknown)[];
};
