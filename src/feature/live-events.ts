// What Claude Code does, in our own terms. `live/` emits these, and has updated the live state by then.

import type { TaskNotice, TrueNotice } from '../claude/transcript/task-notices.ts';
import type { ToolFact } from '../claude/transcript/tool-facts.ts';
import type { ReplyTo } from '../protocol/messages.ts';
import type { Compaction, LiveState, Trigger } from './live.ts';
import type { Session } from './run.ts';

type Nothing = Record<string, never>;

/** These follow from a change of the state. Claude Code does not wait for their listeners. */
type Changes = {
  changed: { state: LiveState; before: LiveState };
  turnStarted: Nothing;
  /** The turn is over, however it ended. */
  turnEnded: Nothing;
  /** The user has pressed Esc in a turn, or refused a permission. */
  calledOff: Nothing;
  /** A Stop hook has sent the agent back to work, for the first time in this turn. */
  sentBack: Nothing;
  /** Its phase is `recorded` or `failed`. */
  compactionEnded: { compaction: Compaction; session: Session };
  /** The user has sent something that they typed, or has pressed Esc or Ctrl-C where there was nothing else to stop. */
  userActed: { action: 'sent' | 'cancelled' };
};

/** Why a context begins. */
export type ContextSource = 'startup' | 'resume' | 'clear' | 'compact' | 'fork';

export type ContextFill = { tokens: number; compactsAt: number };

/** `agentId` names the subagent that made the call, where Claude Code says. `cwd` is the folder that it runs in. */
export type Call = {
  session: Session;
  tool: string;
  toolUseId: string;
  facts: ToolFact[];
  agentId: string | undefined;
  cwd: string | undefined;
};

/** `waitsFor` has the ids of the background work and the scheduled jobs that are left, where the release says. */
export type Stopping = { session: Session; error?: string; lastMessage?: string; waitsFor: string[] };

/** Claude Code waits until the listeners of these are done. A listener answers by filling in `reply`. */
type Moments = {
  /** A context begins in three steps. First, features forget or save whatever belonged to the last one. */
  contextReset: { source: ContextSource; session: Session };
  /** Then the brief goes into the outbox. `notices` are shown to the user. */
  briefDue: { source: ContextSource; session: Session; reply: { notices: string[] } };
  /** Only then may a turn be started in it. */
  contextReady: { source: ContextSource; session: Session };
  /** `notices` are printed as Claude Code exits, so add them only if `isExit` is true. */
  sessionEnding: { isClear: boolean; isExit: boolean; session: Session; reply: { notices: string[] } };
  /** `request` is undefined for a notice or a prompt of ours. A `refusal` blocks the prompt. */
  prompted: { request: string | undefined; cwd: string | undefined; session: Session; reply: { refusal?: string } };
  /** The module reports only the calls that a feature needs. Without it, this comes for every Bash call. */
  callStarting: Call;
  callEnded: Call;
  /**
   * What is in the outbox is about to go to the agent, with a prompt or a tool's result.
   * Old releases do not say whose result it is, so while a subagent runs it `mayBeSubagent`.
   */
  reachingAgent: { session: Session; isPrompt: boolean; mayBeSubagent: boolean; context: ContextFill | undefined };
  /** The agent has given its last reply. The turn still goes on if a Stop hook of the user's sends it back. */
  stopping: Stopping;
  /** Whatever the compaction would drop is to be saved now. */
  compacting: { trigger: Trigger; session: Session };
  /** All is saved, and the model is about to be asked for the summary. */
  summaryDue: { trigger: Trigger; session: Session; reply: { instructions?: string } };
  /** A try at a summary has failed. Unless `reply` names another try, the compaction fails. */
  summaryRefused: {
    tried: 'whole' | 'text';
    error: string;
    isInvalidRequest: boolean;
    isContextFull: boolean;
    reply: ReplyTo<'module/summary'>;
  };
  /** The second try, on the text alone, has given a summary. */
  summaryRescued: Nothing;
  subagentStarted: { agentId: string; type: string; session: Session };
  /** Claude Code's own helpers, such as the one that summarises, end like this too. They announce no start. */
  subagentEnded: { agentId: string; type: string; report: string | undefined; session: Session };
  /** Claude Code is telling the agent about a command. A notice that `isQueued` comes again when it is delivered. */
  commandNotice: { notice: TaskNotice; isQueued: boolean; reply: { correction?: TrueNotice } };
  /** The agent's TaskStop has failed. A `message` replaces the error. */
  stopFailed: { id: string; reply: ReplyTo<'module/stop'> };
};

export type LiveEvents = Changes & Moments;
