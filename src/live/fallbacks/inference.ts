// What the reducer falls back on where Claude Code does not say: on old releases, and when hooks or the module are off.

import type { Observation } from '../observations.ts';
import { callOff, endTurn, type State, startTurn } from '../state.ts';

/** Without the module, hooks and the transcript show where a turn begins and ends. */
export function inferTurn(state: State, seen: Observation): State {
  switch (seen.kind) {
    case 'reply':
      // With hooks off, the reply itself is the only sign of the turn's end.
      return seen.isFinal && !state.hasHooks ? endTurn(state) : goOn(state, 'replied');
    case 'call':
    case 'result':
      return goOn(state, 'replied');
    case 'sent-back':
      return goOn(state, 'sent-back');
    case 'stopping':
      // The user's Stop hook runs beside ours, so it may already have sent the agent back.
      return state.isTurnRunning && state.progress === 'sent-back' && !seen.wasSentBack ? state : endTurn(state);
    case 'api-error':
    case 'turn-over':
      return endTurn(state);
    case 'context-started':
      return seen.isCompaction ? state : endTurn(state);
    case 'key':
      // Esc before the first reply can take the prompt back and leave no record. If the key closed something else,
      // the reply puts this right.
      return seen.key === 'escape' && !state.hasNote && awaitsFirstReply(state) ? callOff(state) : state;
    default:
      return state;
  }
}

/** Without the note, a hook shows that a dialog has opened, but nothing says that it was answered until its call ends. */
export function inferDialog(state: State, seen: Observation): State {
  if (seen.kind === 'dialog-opened') return { ...state, dialog: { waitingFor: undefined } };
  const isAnswered =
    seen.kind === 'call-ended' || seen.kind === 'result' || (seen.kind === 'key' && seen.key !== 'back-tab');
  return isAnswered ? { ...state, dialog: undefined } : state;
}

function goOn(state: State, progress: State['progress']): State {
  return { ...startTurn(state, progress), progress };
}

function awaitsFirstReply({ isTurnRunning, progress, dialog }: State): boolean {
  return isTurnRunning && !dialog && (progress === 'prompted' || progress === 'begun');
}
