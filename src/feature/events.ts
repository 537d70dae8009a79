import type { HookEvent } from '../claude/hooks/events.ts';
import type { Step } from '../claude/transcript/steps.ts';
import type { ActivityState } from '../protocol/messages.ts';
import type { JournalEntry } from '../store/journal.ts';
import type { Snapshot } from '../store/transcript-index.ts';
import type { Messages } from './messages.ts';
import type { Session } from './run.ts';

/** What a feature can add to a hook's answer. The brief goes first, whoever adds first. */
export type Reply = { brief?: string; context: string[]; notices: string[]; instructions?: string; refusal?: string };

export type WakeReason = 'error' | 'command-ended';

export type ResetRequest = { preserve?: string; resume: boolean; clear: boolean };

/** Listeners of one event run side by side. One that needs another's work listens to the event that follows it. */
export type Events = {
  /** At the run's start, after `/clear`, after `/resume`. */
  entered: { session: Session; previous: Session | undefined };
  /** For another session, or with `isLast` because Claude Code has ended. The transcript is saved by then. */
  left: { session: Session; isLast: boolean };
  /** The session goes on in Claude Code's background, under another id and another supervisor. */
  moved: { session: Session };
  /** A hook has three stages, and Claude Code waits for all. First, whatever it shows is noted and saved. */
  hook: { event: HookEvent; session: Session };
  /** Then its answer is gathered. */
  answer: { event: HookEvent; session: Session; reply: Reply };
  /** Last comes whatever would start something new. */
  answered: { event: HookEvent; session: Session };
  /** A line of the main transcript was read for the first time. `isNew` is false for one from before this run. */
  step: { step: Step; session: Session; isNew: boolean };
  /** The snapshot before a compaction was taken, or has failed. */
  snapshot: { snapshot: Snapshot | undefined; session: Session };
  /** The ids of those that are running. */
  subagents: { running: string[] };
  /** How many background commands Claude Code is yet to tell the agent about. */
  commands: { awaited: number };
  activity: { state: ActivityState };
  /** Something to keep in the session's journal. */
  happened: Omit<JournalEntry, 'at'>;
  /** A wish to start a turn, which gives way to whatever the user has done since `at`. */
  wake: { reason: WakeReason; at: string; delayMs: number };
  /** For the user's `run-needs-you` hook. */
  needsUser: { reason: 'dialog' | 'finished' | 'error' | 'gave-up'; message: string; session: Session };
  /** The module has given up on a compaction. */
  compactionFailed: { error: string };
  turn: { isRunning: boolean };
  /** As only the module can know it: the user's Stop hooks have ended too. */
  moduleTurn: { isRunning: boolean };
  /** The agent's request that is being carried out, if any. */
  reset: { request: ResetRequest | undefined };
  /** Where the work stands, once a compaction's summary is in the transcript. */
  assessed: { isUnfinished: boolean; isCalledOff: boolean };
  /** The state folder was deleted, and has been made again. */
  stateLost: Record<string, never>;
};

type Listeners = { [Name in keyof Events]?: (event: Events[Name]) => unknown };

export class EventBus {
  private readonly features: { protects: string; listeners: Listeners }[] = [];

  constructor(private readonly messages: Messages) {}

  /** A listener may throw. The user then hears "Not protected:" and `protects`, and the others go on. */
  on(protects: string, listeners: Listeners): void {
    this.features.push({ protects, listeners });
  }

  async emit<Name extends keyof Events>(name: Name, event: Events[Name]): Promise<void> {
    await Promise.all(
      this.features.flatMap(({ protects, listeners: { [name]: listen } }) =>
        listen ? this.messages.guard(protects, () => (listen as (event: Events[Name]) => unknown)(event), name) : [],
      ),
    );
  }
}
