// The cycle of asking for a reset, carrying it out and resuming, as a pure state machine.
import type { ResetRequest, WakeReason } from '../feature/events.ts';

type Phase =
  | { name: 'idle' }
  /** The request waits for the turn to end. */
  | { name: 'waiting'; request: ResetRequest }
  /** With no request, it is the user's own /compact. Once it has begun, only Esc can stop it. */
  | { name: 'resetting'; request?: ResetRequest; hasBegun?: boolean }
  /** The user's own /compact is done, and we do not know yet whether any work is left. */
  | { name: 'deciding' }
  | { name: 'resuming' };

export type Cycle = {
  phase: Phase;
  failuresInARow: number;
  resetsWithoutWork: number;
  resetTimes: number[];
};

export type Input =
  | { kind: 'request'; request: ResetRequest; isTurnRunning: boolean }
  | {
      kind:
        | 'turn-start'
        | 'turn-end'
        | 'sent-back'
        | 'work'
        | 'user-sent'
        | 'user-prompt'
        | 'user-cancel'
        | 'reset-begun'
        | 'compacted'
        | 'cleared'
        | 'session-changed';
    }
  | { kind: 'decided'; resumes: boolean }
  | { kind: 'wake'; reason: WakeReason; delayMs: number }
  | { kind: 'failed'; error: string };

export type Order =
  { action: 'compact' | 'clear' } | { action: 'resume'; after: 'reset' | 'failed-reset' | WakeReason };

export type Effect =
  | { kind: 'order'; order: Order; delayMs: number }
  | { kind: 'withdraw' }
  | { kind: 'tell-agent' | 'tell-user'; text: string };

type Step = { cycle: Cycle; effects: Effect[] };

export const COOL_DOWN_MS = 2000;
const MOST_FAILURES = 2;
export const MOST_RESETS_WITHOUT_WORK = 6;
export const MOST_RESETS_PER_WINDOW = 10;
const WINDOW_MS = 30 * 60_000;

export const HELD_BY_HOOK =
  'A Stop hook is keeping this turn going, and a compaction on request can only happen between turns.';

const IDLE: Phase = { name: 'idle' };

export function newCycle(): Cycle {
  return { phase: IDLE, failuresInARow: 0, resetsWithoutWork: 0, resetTimes: [] };
}

/** Why a request cannot be taken now. These limits make a loop impossible. The user's next prompt lifts them. */
export function refusalOf(cycle: Cycle, now: number): string | undefined {
  if (cycle.phase.name === 'resetting') return 'A compaction is already under way.';
  if (cycle.failuresInARow >= MOST_FAILURES)
    return `Compaction has failed ${MOST_FAILURES} times in a row, so it is not tried again until the user's next prompt.`;
  if (cycle.resetsWithoutWork >= MOST_RESETS_WITHOUT_WORK)
    return `The context has been reset ${MOST_RESETS_WITHOUT_WORK} times with no work in between.`;
  const recent = cycle.resetTimes.filter((time) => now - time < WINDOW_MS).length;
  return recent >= MOST_RESETS_PER_WINDOW
    ? `The context has been reset ${recent} times within ${WINDOW_MS / 60_000} minutes.`
    : undefined;
}

export function advance(before: Cycle, input: Input, now: number): Step {
  const cycle = count(before, input);
  const { phase } = cycle;
  const go = (next: Phase, ...effects: Effect[]): Step => ({ cycle: { ...cycle, phase: next }, effects });
  const stay = go(phase);
  const withdraw: Effect = { kind: 'withdraw' };
  const resume = (after: 'reset' | 'failed-reset' | WakeReason, delayMs = 0): Step =>
    go({ name: 'resuming' }, { kind: 'order', order: { action: 'resume', after }, delayMs });

  switch (input.kind) {
    case 'request':
      if (refusalOf(cycle, now)) return stay;
      return input.isTurnRunning
        ? go({ name: 'waiting', request: input.request }, withdraw)
        : begin(cycle, input.request, now);
    case 'turn-end':
      return phase.name === 'waiting' ? begin(cycle, phase.request, now) : stay;
    case 'sent-back':
      // The hook may keep the turn going until the whole task is done, and a reset after that would be needless.
      return phase.name === 'waiting' || (phase.name === 'resetting' && phase.request && !phase.hasBegun)
        ? go(IDLE, withdraw, {
            kind: 'tell-agent',
            text: `The compaction that was requested is dropped. ${HELD_BY_HOOK}`,
          })
        : stay;
    case 'user-sent':
    case 'user-prompt':
    case 'user-cancel':
    case 'session-changed':
      if (phase.name === 'idle') return stay;
      if (!('request' in phase) || input.kind === 'session-changed') return go(IDLE, withdraw);
      if (
        phase.name === 'resetting' &&
        phase.request &&
        phase.hasBegun &&
        (input.kind === 'user-sent' || input.kind === 'user-prompt')
      ) {
        return go({ ...phase, request: { ...phase.request, resume: false } });
      }
      return go(IDLE, withdraw, { kind: 'tell-agent', text: 'The user cancelled the compaction that was requested.' });
    case 'reset-begun':
      return phase.name === 'resetting' ? go({ ...phase, hasBegun: true }) : go({ name: 'resetting' }, withdraw);
    case 'compacted':
      // Any other compaction is automatic: it goes on by itself, or the session was idle.
      if (phase.name !== 'resetting' || phase.request?.clear) return stay;
      if (!phase.request) return go({ name: 'deciding' });
      return phase.request.resume ? resume('reset') : go(IDLE, withdraw);
    case 'decided':
      if (phase.name !== 'deciding') return stay;
      return input.resumes ? resume('reset') : go(IDLE);
    case 'cleared':
      return phase.name === 'resetting' && phase.request?.clear && phase.request.resume
        ? resume('reset')
        : go(IDLE, withdraw);
    case 'failed': {
      if (phase.name === 'resuming')
        return go(IDLE, withdraw, { kind: 'tell-user', text: `Could not start the next turn: ${input.error}` });
      if (phase.name !== 'resetting') return stay;
      const step = phase.request?.resume ? resume('failed-reset') : go(IDLE, withdraw);
      return { ...step, cycle: { ...step.cycle, failuresInARow: cycle.failuresInARow + 1 } };
    }
    case 'turn-start':
      return phase.name === 'resuming' || phase.name === 'deciding' ? go(IDLE, withdraw) : stay;
    case 'wake':
      return phase.name === 'idle' ? resume(input.reason, input.delayMs) : stay;
    case 'work':
      return stay;
  }
}

/** Keeps the counts that `refusalOf` checks. */
function count(cycle: Cycle, input: Input): Cycle {
  switch (input.kind) {
    case 'user-prompt':
      return { ...newCycle(), phase: cycle.phase };
    case 'work':
      return { ...cycle, resetsWithoutWork: 0 };
    case 'compacted':
    case 'cleared':
      return { ...cycle, failuresInARow: 0 };
    default:
      return cycle;
  }
}

function begin(cycle: Cycle, request: ResetRequest, now: number): Step {
  const delayMs = Math.max(0, (cycle.resetTimes.at(-1) ?? Number.NEGATIVE_INFINITY) + COOL_DOWN_MS - now);
  const resetTimes = [...cycle.resetTimes, now + delayMs].slice(-MOST_RESETS_PER_WINDOW);
  return {
    cycle: {
      ...cycle,
      phase: { name: 'resetting', request },
      resetTimes,
      resetsWithoutWork: cycle.resetsWithoutWork + 1,
    },
    effects: [{ kind: 'order', order: { action: request.clear ? 'clear' : 'compact' }, delayMs }],
  };
}
