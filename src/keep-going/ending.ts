import { describeCall } from '../claude/transcript/call-line.ts';
import type { Run, Session } from '../feature/run.ts';
import type { EndReason } from '../store/journal.ts';
import type { Launch } from '../store/launches.ts';
import type { Exit } from '../system/process/exit.ts';
import { exitCodeOf } from '../system/process/exit.ts';
import { shorten } from '../system/text/plain.ts';
import type { Setback } from './backoff.ts';
import type { Crash } from './crashes.ts';
import type { LaunchRecord } from './launch-record.ts';
import { notesForRestart } from './restart-notes.ts';
import type { Watch } from './watch.ts';

/** How a Claude Code process ended, and all that is needed to open its session again. */
export type Ending = HowItEnded &
  Crash & {
    /** Undefined if nothing was said in it. */
    session: Session | undefined;
    launch: Launch;
    /** Whether work was cut short, so that the agent has to be told to go on. */
    wasUnderWay: boolean;
    /** What the agent should know when it goes on. */
    notes: string[];
    /** Whether it exited with an error before it had taken a prompt. */
    isErrorAtStart: boolean;
    /** What ended its last turn, if another try may get past it. */
    setback: Setback | undefined;
  };

export type HowItEnded = {
  reason: EndReason;
  /** Completes the sentence "Claude Code …", as "was killed by SIGKILL" does. */
  cause: string;
  /** The user or Claude Code itself chose to end it. A SIGTERM proves no such thing, since a shutdown sends one too. */
  isOnPurpose: boolean;
};

/** Claude Code turns these two signals into exit codes. */
const HANDLED_SIGNALS: Record<number, NodeJS.Signals> = { 129: 'SIGHUP', 143: 'SIGTERM' };
const CALL_LIMIT = 300;

/** Gathers an `Ending` as the run goes. Ask for it only once Claude Code has ended. */
export class EndingWatch {
  /** `claude-safe quit` was used, or we ended the run ourselves. */
  wasToldToQuit = false;
  private wasPrompted = false;
  private saidGoodbye = false;
  private hasResult = false;
  private lastCall: string | undefined;

  constructor(private readonly run: Run) {
    run.events.on('restarting', {
      prompted: () => {
        this.wasPrompted = true;
      },
      contextReset: () => {
        this.saidGoodbye = false;
      },
      sessionEnding: ({ isClear }) => {
        this.saidGoodbye = !isClear;
      },
      step: ({ step, isNew }) => {
        for (const entry of isNew ? step.entries : []) {
          if (entry.kind === 'tool-call') this.lastCall = describeCall(entry);
          // A resume closes the call that was cut off with a result of its own, which is no work of this process.
          if (entry.kind === 'tool-result' && this.lastCall) this.hasResult = true;
        }
      },
    });
  }

  async how(): Promise<HowItEnded> {
    const { claude, live } = this.run;
    const exit = await claude.ended;
    if (!exit) {
      const isOnPurpose = this.saidGoodbye || this.wasToldToQuit;
      return { reason: this.saidGoodbye ? 'exit' : 'crash', cause: 'ended', isOnPurpose };
    }
    const sentSignal = claude.sentSignal?.();
    const signal = signalOf(exit);
    const cause = signal ? `was killed by ${signal}` : `exited with code ${exitCodeOf(exit)}`;
    if (sentSignal || signal === 'SIGINT' || signal === 'SIGPIPE') {
      const isOnPurpose = this.wasToldToQuit || (sentSignal !== 'SIGHUP' && sentSignal !== 'SIGTERM');
      return { reason: sentSignal === 'SIGHUP' ? 'hang-up' : 'exit', cause, isOnPurpose };
    }
    // An exit code that follows an API error is Claude Code's own verdict on that error.
    const isAbnormal =
      exitCodeOf(exit) !== 0 && this.wasPrompted && !this.saidGoodbye && live.state.turn.phase !== 'failed';
    const isCrash = signal !== undefined || isAbnormal;
    return { reason: isCrash ? 'crash' : 'exit', cause, isOnPurpose: !isCrash };
  }

  async gather(session: Session | undefined, record: LaunchRecord, watch: Watch): Promise<Ending> {
    const { claude, live, restart, invocation } = this.run;
    const exit = await claude.ended;
    const launch = record.current();
    const { openCalls, subagents, turn, repliedAt } = live.state;
    const isWritten = Boolean(session?.transcript.exists && (await session.transcript.digest()).requests.length);
    // A restart that died before it took our prompt has passed nothing on to the agent.
    const undeliveredNotes = restart && invocation.startsTurn && !record.hasTakenPrompt ? restart.notes : undefined;
    const brief = (line: string): string => shorten(line, CALL_LIMIT);
    const { unapprovedCall } = watch.position;
    const calls = {
      all: [...openCalls.values()].map((call) => brief(describeCall(call))),
      started: [...openCalls.values()].flatMap((call) => (call.hasStarted ? brief(describeCall(call)) : [])),
      unapproved: unapprovedCall && brief(unapprovedCall),
    };
    return {
      ...(await this.how()),
      session: isWritten || launch.unwrittenRequest ? session : undefined,
      launch: { ...launch, unwrittenRequest: isWritten ? undefined : launch.unwrittenRequest },
      wasUnderWay: undeliveredNotes !== undefined || watch.isUnderWay || launch.queued.length > 0,
      notes: undeliveredNotes ?? notesForRestart(calls, subagents),
      isErrorAtStart: exit !== undefined && !signalOf(exit) && exitCodeOf(exit) !== 0 && !this.wasPrompted,
      hasProgress: this.hasResult || (turn.phase === 'idle' && repliedAt !== undefined && !watch.setback),
      lastCall: watch.isUnderWay ? (calls.started.at(-1) ?? this.lastCall) : undefined,
      wasCallOpen: openCalls.size > 0,
      setback: watch.setback,
    };
  }
}

function signalOf(exit: Exit): NodeJS.Signals | undefined {
  return 'signal' in exit ? exit.signal : HANDLED_SIGNALS[exit.code];
}
