// What Claude Code is doing now, as features see it. `live/` works it out, and features can only read it.
// A value that is not known is `undefined`.

import type { ApiError } from '../claude/transcript/api-errors.ts';

export type Turn =
  /** Claude Code has yet to show that it is up, or to take the prompt that it was started with. */
  | { phase: 'starting' }
  | { phase: 'idle' }
  | { phase: 'working' }
  /** The agent or a subagent needs an answer from the user. `waitingFor` is Claude Code's wording, such as "input needed". */
  | { phase: 'waiting'; waitingFor: string | undefined }
  /** An error ended the last turn, and no other has begun. */
  | { phase: 'failed'; error: ApiError | undefined };

export type Trigger = 'manual' | 'auto';

export type Compaction = {
  /**
   * `summarising`: the model has been asked. `summarised`: a new context has begun, which may be a subagent's.
   * `recorded`: the summary is in the main transcript. `abandoned`: work went on with no such record, as after Esc.
   */
  phase: 'summarising' | 'summarised' | 'recorded' | 'failed' | 'abandoned';
  trigger: Trigger;
  startedAt: number;
  /** Newer releases reveal the summary before they record it. */
  summary?: string;
  error?: string;
  /** Old releases take the text of an API error for the summary. */
  isErrorTheSummary?: boolean;
};

/** `hasStarted` is known only for commands, and only under --keep-going. */
export type OpenCall = { tool: string; input: unknown; hasStarted?: boolean };

/** Times are in milliseconds since 1970. */
export type LiveState = Readonly<{
  sessionId: string | undefined;
  turn: Turn;
  /** When `turn.phase` last changed. */
  since: number;
  /** Whether the main conversation is in a turn, which may be waiting for the user. */
  isTurnRunning: boolean;
  /** A panel that the user opened between turns, such as /status. */
  isPanelOpen: boolean;
  /** Whether a Stop hook has sent the agent back to work in the current turn, or in the one that has just ended. */
  wasSentBack: boolean;
  /** The user has pressed Esc in a turn or refused a permission, and has made no request since. */
  isCalledOff: boolean;
  /** When the user last made a request in this process. */
  requestedAt: number | undefined;
  /** When the model last replied or made a call in this process. */
  repliedAt: number | undefined;
  /** The latest compaction of this session in this process. */
  compaction: Compaction | undefined;
  /** The main conversation's calls that have no result yet, by their ids. */
  openCalls: ReadonlyMap<string, OpenCall>;
  /** The call that the open dialog is about, where a hook has said so. It may be a subagent's. */
  dialogCall: OpenCall | undefined;
  /** The ids of the subagents that are running. */
  subagents: readonly string[];
  /** What the user has typed during a turn and the agent has not been given yet, oldest first. */
  queued: readonly string[];
  /** How many scheduled jobs were left when the last turn ended. */
  scheduledJobs: number;
  /** The session's folder, which follows /cd. */
  folder: string | undefined;
  /** The model as the user chose it, such as "opus[1m]". Without the module, only a name typed after /model is known. */
  model: string | undefined;
  /** The user has changed the model since this process started. */
  isModelChosen: boolean;
  /** What the session had cost in US dollars when this process started, and has cost by now. Needs -p and --keep-going. */
  cost: { atStart: number; now: number } | undefined;
  /** The mode that Claude Code last reported. */
  permissionMode: string | undefined;
  /** The user has pressed Shift-Tab since that report, so the present mode is not known. */
  mayHaveChangedMode: boolean;
}>;

/** What this release of Claude Code needs from us, in the way that it was started. It is decided once for each run. */
export type Quirks = {
  /** It never notices the end of a background command that falls just after the call's hook. */
  missesEarlyCommandEnds: boolean;
  /** Its transcript may not record the briefs that we give. */
  omitsBriefs: boolean;
  /** It has no watchdog that waits out an overload or a usage limit. */
  lacksRetryWatchdog: boolean;
};

export type Submission = { command: 'compact' | 'clear' } | { prompt: string };

/** A way to make Claude Code act. `busy` means that nothing was done and that it may be tried again. Throws on failure. */
export type Driver = { attempt(input: Submission, signal: AbortSignal): Promise<'done' | 'busy'> };

/** Holds what the agent is to be told until it has arrived, and offers it again after a rewind. */
export type Outbox = {
  /** A line in our own name. */
  tell(text: string): void;
  /** Text that goes exactly as it is. */
  add(text: string): void;
  /** Replaces any earlier brief. `build` is called each time that the brief is about to be given. */
  setBrief(build: () => Promise<string | undefined>, options?: BriefDelivery): void;
};

export type BriefDelivery = {
  /** It is not to go with the start of the context, but with the next prompt or tool result. */
  waitsForPrompt?: boolean;
  /** The context that begins may be a subagent's, so the main transcript's silence about the brief proves nothing. */
  mayReachSubagent?: boolean;
};

export type Live = {
  readonly state: LiveState;
  readonly quirks: Quirks;
  readonly outbox: Outbox;
  /** Undefined if this run has neither our module nor a pty to type into. */
  readonly driver: Driver | undefined;
  /**
   * When the user last pressed any key, and when one that can choose from a list: a character, Enter or a click.
   * Undefined if their keys do not pass through us.
   */
  readonly keys: Readonly<{ pressedAt: number; choseAt: number }> | undefined;
  /** Reads what Claude Code has written so far, so that `state` is as new as it can be. */
  refresh(): Promise<void>;
  /** Whether no turn is running and none is about to go on, as one may while a Stop hook of the user's still runs. */
  isAtRest(): Promise<boolean>;
};
