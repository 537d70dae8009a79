import type { Step } from '../claude/transcript/steps.ts';
import type { JournalEntry } from '../store/journal.ts';
import type { Snapshot } from '../store/transcript-index.ts';
import type { LiveEvents } from './live-events.ts';
import type { Messages } from './messages.ts';
import type { Session } from './run.ts';

export type WakeReason = 'error' | 'output-limit' | 'empty-reply' | 'wake-up' | 'command-ended';

export type NeedOfUser = {
  reason: 'dialog' | 'stuck' | 'finished' | 'error' | 'gave-up';
  message: string;
  session: Session;
};

export type ResetRequest = { preserve?: string; resume: boolean; clear: boolean };

/**
 * What Claude Code does, and what features tell each other. Listeners of one event run side by side, so one that needs
 * another's work listens to the event that follows it.
 */
export type Events = LiveEvents & {
  /** A session is open: at the run's start, after `/clear`, and after `/resume`. */
  entered: { session: Session; previous: Session | undefined };
  /** Another session follows, or with `isLast` Claude Code has ended. The transcript is saved by then. */
  left: { session: Session; isLast: boolean };
  /** The session goes on in Claude Code's background, under another id and another supervisor. */
  moved: { session: Session };
  /** A line of the main transcript was read for the first time. `isNew` is false for one from before this run. */
  step: { step: Step; session: Session; isNew: boolean };
  /** The snapshot before a compaction was taken, or has failed. */
  snapshot: { snapshot: Snapshot | undefined; session: Session };
  /** The list of running subagents has changed. Features read it from the live state. */
  subagents: { running: string[] };
  /** How many background commands Claude Code is yet to tell the agent about. */
  commands: { awaited: number };
  /** A brief has told the agent that these commands have ended. */
  commandsReported: { keys: string[] };
  /** Something to keep in the session's journal. */
  happened: Omit<JournalEntry, 'at'>;
  /** A feature would like to start a turn. That is dropped if the user has made a request since `at`. */
  wake: { reason: WakeReason; at: string; delayMs: number };
  /** The user's `run-needs-you` hook is to be called. */
  needsUser: NeedOfUser;
  /** The agent's request for a compaction or a clear that is being carried out, if any. */
  reset: { request: ResetRequest | undefined };
  /** Whether there is work left, worked out once a compaction's summary is in the transcript. */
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
