import type { Keyboard } from '../claude/screen/keys.ts';
import type { Live } from '../feature/live.ts';
import type { BareRun } from '../feature/run.ts';
import { chooseFallbacks } from './fallbacks/choose.ts';
import { watchHealth } from './health.ts';
import { answerHooks } from './hooks.ts';
import { watchKeys } from './keys.ts';
import { listenToModule } from './module.ts';
import { watchNote } from './note.ts';
import { AgentOutbox } from './outbox.ts';
import type { SessionFollower } from './session-follower.ts';
import { OBSERVING, type Sources } from './sources.ts';
import { Tracker } from './tracker.ts';
import { observationsIn } from './transcript.ts';

/** Nobody should wait for the first read of a huge transcript just to have a fresher state. */
const REFRESH_MS = 1000;

/** Starts to observe one Claude Code process. `finish` takes a last look once it has ended. */
export function observeClaudeCode(
  run: BareRun,
  sessions: SessionFollower,
  keyboard: Keyboard | undefined,
): { live: Live; finish(): Promise<void> } {
  const tracker = new Tracker(run, () => sessions.current);
  const outbox = new AgentOutbox();
  const sources: Sources = { run, sessions, tracker, outbox, hookListeners: [] };
  // These listeners are the first, so the state already has what an event tells when the features hear of it.
  run.events.on(OBSERVING, {
    entered: ({ session }) => tracker.observe({ kind: 'session-opened', sessionId: session.id }),
    left: ({ isLast }) => isLast || tracker.observe({ kind: 'session-left' }),
    subagents: ({ running }) =>
      String(running) === String(tracker.state.subagents) || tracker.observe({ kind: 'subagents', running }),
    step({ step, isNew, session }) {
      if (!isNew) return;
      tracker.observe(...observationsIn(step));
      outbox.noteStep(step, (recordId) => session.transcript.isLive(recordId));
    },
  });
  const note = watchNote(sources);
  const keys = keyboard && watchKeys(sources, keyboard);
  const module = listenToModule(sources);
  const fallbacks = chooseFallbacks(sources, keys);
  answerHooks(sources, fallbacks);
  watchHealth(sources, fallbacks.expectsModule);

  async function refresh(): Promise<void> {
    await Promise.all([note.read(), sessions.current?.transcript.catchUp(REFRESH_MS)]);
  }

  const live: Live = {
    get state() {
      return tracker.state;
    },
    get driver() {
      return module.hasAsked ? module : fallbacks.driver;
    },
    quirks: fallbacks.quirks,
    outbox,
    keys: keys?.times,
    refresh,
    async isAtRest() {
      await refresh();
      return !(await fallbacks.isStopHookRunning()) && !tracker.state.isTurnRunning;
    },
  };
  return {
    live,
    async finish() {
      run.messages.show = () => false;
      await Promise.all([note.finish(), fallbacks.finish()]);
    },
  };
}
