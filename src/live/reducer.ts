// The one place that decides what Claude Code is doing. It takes observations in the order in which they happened,
// which `timeline.ts` sees to, so no rule here has to ask whether its evidence is late.

import { advanceCompaction } from './compaction.ts';
import { inferDialog, inferTurn } from './fallbacks/inference.ts';
import type { Observation } from './observations.ts';
import { callOff, endTurn, type State, startTurn, turnOf } from './state.ts';

/** What the note says that it waits for while a panel is open. */
const PANEL = 'dialog open';

export function reduce(before: State, seen: Observation): State {
  let state = followTurn(before, seen);
  if (!state.hasModule) state = inferTurn(state, seen);
  if (!state.hasNote) state = inferDialog(state, seen);
  state = collectFacts(state, seen);
  const turn = turnOf(state);
  return {
    ...state,
    turn,
    dialogCall: dialogCallAfter(before, state, seen),
    since: turn.phase === before.turn.phase ? before.since : seen.at,
    compaction: advanceCompaction(before.compaction, seen),
  };
}

/** Claude Code's own word on the turn, and the evidence that means the same on every release. */
function followTurn(state: State, seen: Observation): State {
  switch (seen.kind) {
    case 'module-loaded':
      return { ...state, hasModule: true };
    case 'turn-started':
      return { ...startTurn(state, 'begun'), progress: 'begun', isTurnReported: true, isPromptBlocked: false };
    case 'turn-completed': {
      const ended = { ...(seen.outcome === 'aborted' ? callOff(state) : endTurn(state)), isTurnReported: false };
      return seen.outcome === 'failed' ? { ...ended, failure: state.failure ?? { error: undefined } } : ended;
    }
    case 'note':
      return believeNote(
        {
          ...state,
          hasNote: true,
          isNotedIdle: !['busy', 'waiting'].includes(seen.status),
          dialog: undefined,
          isPanelOpen: false,
        },
        seen,
      );
    case 'prompt':
      return state.isPromptBlocked ? { ...state, isPromptBlocked: false } : startTurn(state, 'prompted');
    case 'prompt-blocked':
      if (!state.isTurnRunning) return { ...state, isPromptBlocked: state.hasHooks, startsUntil: undefined };
      // A prompt that was typed during a turn leaves that turn running.
      return state.progress === 'prompted' ? endTurn(state) : state;
    case 'queue-emptied':
      return { ...state, hasLeftQueue: true };
    case 'request': {
      // A prompt that waited in the queue starts its turn with no hook, and a crash can swallow the module's report.
      // While the note says that we are idle, the record is another terminal's.
      const started = state.hasLeftQueue && !state.isNotedIdle ? startTurn(state, 'begun') : state;
      const progress = started.progress === 'prompted' ? 'begun' : started.progress;
      return { ...started, progress, isPromptBlocked: false, hasLeftQueue: false };
    }
    case 'interruption':
      // While the module says that our turn runs, the record may be another terminal's. A refused permission is the
      // exception that the module does not report, and its turn then ends within a moment.
      return state.isTurnReported ? { ...callOff(state), isTurnRunning: true } : callOff(state);
    default:
      return state;
  }
}

function believeNote(state: State, { status, waitingFor }: Extract<Observation, { kind: 'note' }>): State {
  if (status === 'waiting')
    return waitingFor === PANEL && !state.isTurnRunning
      ? { ...state, isPanelOpen: true }
      : { ...state, dialog: { waitingFor } };
  // Claude Code is also busy during a compaction, a command such as /status, or a subagent's work in the background.
  // So "busy" starts a turn only if the module has reported one, or if nothing else could tell us.
  if (status === 'busy')
    return state.isTurnReported || !(state.hasHooks || state.hasModule) ? startTurn(state, 'begun') : state;
  return endTurn(state);
}

/** The hook comes before the dialog opens, and a hook of the user's may answer it so that none ever does. */
function dialogCallAfter(before: State, state: State, seen: Observation): State['dialogCall'] {
  if (seen.kind === 'dialog-opened') return seen.call;
  const isOver = !state.dialog && (before.dialog !== undefined || seen.kind === 'reply' || seen.kind === 'request');
  return isOver ? undefined : before.dialogCall;
}

function collectFacts(state: State, seen: Observation): State {
  switch (seen.kind) {
    case 'session-opened':
      return { ...state, sessionId: seen.sessionId };
    case 'session-left':
      return { ...state, openCalls: new Map(), queued: [], failure: undefined, isCalledOff: false };
    case 'hook':
      return {
        ...state,
        hasHooks: true,
        startsUntil: state.startsUntil === 'first-hook' ? undefined : state.startsUntil,
        ...(seen.permissionMode && { permissionMode: seen.permissionMode, mayHaveChangedMode: false }),
      };
    case 'key':
      return seen.key === 'back-tab' ? { ...state, mayHaveChangedMode: true } : state;
    case 'note':
      return { ...state, folder: seen.folder ?? state.folder };
    case 'model':
      return {
        ...state,
        model: seen.model,
        isModelChosen: state.isModelChosen || (state.model ?? seen.model) !== seen.model,
      };
    case 'model-typed':
      return { ...state, typedModel: seen.name };
    case 'model-accepted':
      return { ...state, model: state.model && state.hasModule ? state.model : state.typedModel, isModelChosen: true };
    case 'mode':
      return { ...state, permissionMode: seen.mode, mayHaveChangedMode: false };
    case 'cost':
      return { ...state, cost: { atStart: state.cost?.atStart ?? seen.usd, now: seen.usd } };
    case 'subagents':
      return { ...state, subagents: seen.running };
    case 'prompt':
      return seen.isRequest ? { ...state, isCalledOff: false, requestedAt: seen.at } : state;
    case 'request':
      return { ...state, isCalledOff: false, openCalls: new Map() };
    case 'summary':
      return { ...state, openCalls: new Map() };
    case 'reply':
      return { ...state, repliedAt: seen.at, failure: undefined, startsUntil: undefined };
    case 'call':
      return { ...state, repliedAt: seen.at, openCalls: new Map(state.openCalls).set(seen.id, seen.call) };
    case 'result':
      return { ...state, openCalls: new Map([...state.openCalls].filter(([id]) => id !== seen.id)) };
    case 'api-error':
      return { ...state, failure: { error: seen.error } };
    case 'sent-back':
      return { ...state, wasSentBack: true };
    case 'stopping':
      return {
        ...state,
        scheduledJobs: seen.scheduledJobs,
        wasSentBack: state.wasSentBack || seen.wasSentBack,
        // The transcript's record of the error says more. This hook is not waited for, and can reach the next turn.
        failure: seen.error && !state.isTurnRunning && !state.failure?.error ? { error: seen.error } : state.failure,
      };
    case 'queued':
      return { ...state, queued: [...state.queued, seen.text] };
    case 'queue-emptied':
      return { ...state, queued: [] };
    default:
      return state;
  }
}
