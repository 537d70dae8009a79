// Turns all that we know of a run into one phase, with the reason in a line.

import { describeCall } from '../claude/transcript/call-line.ts';
import { questionIn } from '../claude/transcript/turn-ends.ts';
import type { LiveState } from '../feature/live.ts';
import type { Standing } from '../store/standing.ts';
import { count } from '../system/text/format.ts';
import type { Verdict } from './retries.ts';
import type { Failure } from './setbacks.ts';

export type Position = Omit<Standing, 'since' | 'isFinal'>;

export type Circumstances = {
  state: LiveState;
  /** The start has taken so long that a dialog must be holding it. */
  isStartHeld: boolean;
  /** It was started with a prompt, which it has yet to take. */
  startsTurn: boolean;
  failure: Failure | undefined;
  /** With --keep-going, each failure gets a verdict within moments. */
  retries: { verdict: Verdict | undefined } | undefined;
  stuck: string | undefined;
  scheduledJobs: number;
  /** The agent has asked for a compaction, after which a turn of ours follows. */
  willResume: boolean;
};

export function positionOf(circumstances: Circumstances): Position {
  const { state, isStartHeld, startsTurn, failure, retries, stuck, scheduledJobs, willResume } = circumstances;
  const verdict = retries?.verdict;
  if (state.turn.phase === 'waiting') return atDialog(state);
  if (state.turn.phase === 'starting' && isStartHeld)
    return { phase: 'waiting', reason: 'Waiting at its start, perhaps at a dialog.' };
  if (state.turn.phase === 'starting' && startsTurn) return { phase: 'working', reason: 'Starting.' };
  if (verdict?.kind === 'gave-up' || verdict?.kind === 'error') return { phase: 'failed', reason: verdict.reason };
  // The transcript knows better what a turn is doing, and this record need not be written for every call.
  if (state.turn.phase === 'working') return { phase: stuck ? 'stuck' : 'working', reason: stuck ?? '' };
  if (failure && retries && verdict?.kind !== 'cancelled' && !failure.isFinal)
    return { phase: 'working', reason: `Waiting to try again, after: ${failure.text}` };
  if (failure && failure.kind !== 'empty-reply') return { phase: 'failed', reason: failure.text };
  if (state.subagents.length > 0)
    return { phase: 'working', reason: `Waiting for ${count(state.subagents.length, 'subagent')}.` };
  if (willResume) return { phase: 'working', reason: 'Compacting its context.' };
  if (state.isCalledOff) return { phase: 'stopped', reason: 'You interrupted it.' };
  if (scheduledJobs > 0) return { phase: 'working', reason: 'Waiting for its next scheduled turn.', isAsleep: true };
  return { phase: 'idle', reason: '' };
}

function atDialog({ dialogCall: call }: LiveState): Position {
  if (!call) return { phase: 'waiting', reason: 'Waiting at a dialog.' };
  const question = questionIn(call.tool, call.input);
  const unapprovedCall = describeCall(call);
  const reason = question ? `Asking: ${question}` : `Waiting for permission: ${unapprovedCall}`;
  return { phase: 'waiting', reason, unapprovedCall };
}

/** A run that was ended on purpose is no longer under way, so it is neither cut off nor opened again. */
export function endedOnPurpose(position: Position, { state, failure }: Circumstances, byQuit: boolean): Position {
  if (position.phase === 'failed' || position.phase === 'stopped' || position.phase === 'idle') return position;
  if (failure && failure.kind !== 'empty-reply') return { phase: 'failed', reason: failure.text };
  const wasBusy = position.phase === 'waiting' || state.subagents.length > 0 || (byQuit && state.isTurnRunning);
  return wasBusy
    ? { ...position, phase: 'stopped', reason: 'You ended it before it was done.' }
    : { phase: 'idle', reason: '' };
}
