import type { ApiError } from '../claude/transcript/api-errors.ts';
import type { LiveState, Turn } from '../feature/live.ts';

/** The state that features see, and what the reducer has to remember besides. */
export type State = LiveState &
  Readonly<{
    /** Which sources have spoken. Where the module or the note has, we believe it and infer nothing. */
    hasModule: boolean;
    hasNote: boolean;
    hasHooks: boolean;
    /** The latest note said that no turn is running. */
    isNotedIdle: boolean;
    /** What will show that Claude Code has finished starting. Undefined once it has. */
    startsUntil: 'first-hook' | 'first-turn' | undefined;
    /** Between the module's reports of a turn's start and of its end. */
    isTurnReported: boolean;
    /** How far the running turn has come. It is `prompted` while the user's own hook can still block the prompt. */
    progress: 'prompted' | 'begun' | 'replied' | 'sent-back';
    /** The transcript can record that a prompt was blocked before our own hook hears of that prompt. */
    isPromptBlocked: boolean;
    /** A message has left the queue, so the next request in the transcript may have started a turn. */
    hasLeftQueue: boolean;
    dialog: { waitingFor: string | undefined } | undefined;
    /** The name after the latest /model, until Claude Code has accepted it. */
    typedModel: string | undefined;
    failure: { error: ApiError | undefined } | undefined;
    /** How often the user has called a turn off. */
    interruptions: number;
  }>;

export type Start = { at: number; startsTurn: boolean; expectsHooks: boolean };

export function initialState({ at, startsTurn, expectsHooks }: Start): State {
  const startsUntil = startsTurn ? 'first-turn' : expectsHooks ? 'first-hook' : undefined;
  return {
    sessionId: undefined,
    turn: { phase: startsUntil ? 'starting' : 'idle' },
    since: at,
    isTurnRunning: false,
    isPanelOpen: false,
    wasSentBack: false,
    isCalledOff: false,
    requestedAt: undefined,
    repliedAt: undefined,
    compaction: undefined,
    openCalls: new Map(),
    dialogCall: undefined,
    subagents: [],
    queued: [],
    scheduledJobs: 0,
    folder: undefined,
    model: undefined,
    isModelChosen: false,
    typedModel: undefined,
    cost: undefined,
    permissionMode: undefined,
    mayHaveChangedMode: false,
    hasModule: false,
    hasNote: false,
    hasHooks: false,
    isNotedIdle: false,
    startsUntil,
    isTurnReported: false,
    progress: 'begun',
    isPromptBlocked: false,
    hasLeftQueue: false,
    dialog: undefined,
    failure: undefined,
    interruptions: 0,
  };
}

export function turnOf({ dialog, isTurnRunning, failure, startsUntil }: State): Turn {
  if (dialog) return { phase: 'waiting', ...dialog };
  if (isTurnRunning) return { phase: 'working' };
  if (failure) return { phase: 'failed', ...failure };
  return { phase: startsUntil ? 'starting' : 'idle' };
}

/** Changes nothing if a turn is already running. */
export function startTurn(state: State, progress: State['progress']): State {
  if (state.isTurnRunning) return state;
  return { ...state, isTurnRunning: true, progress, wasSentBack: false, failure: undefined, startsUntil: undefined };
}

export function endTurn(state: State): State {
  // The note says for itself when a dialog has gone.
  return { ...state, isTurnRunning: false, dialog: state.hasNote ? state.dialog : undefined };
}

/** One Esc shows in several sources, and is counted once. */
export function callOff(state: State): State {
  const isRepeat = state.isCalledOff && !state.isTurnRunning;
  return { ...endTurn(state), isCalledOff: true, interruptions: state.interruptions + (isRepeat ? 0 : 1) };
}
