import pLimit from 'p-limit';
import type { Run, Session } from '../feature/run.ts';
import type { Standing } from '../store/standing.ts';
import { awakeNow } from '../system/awake.ts';
import type { Setback } from './backoff.ts';
import type { HowItEnded } from './ending.ts';
import { Retries } from './retries.ts';
import type { Failure } from './setbacks.ts';
import { watchFailures } from './setbacks.ts';
import type { Circumstances, Position } from './standing.ts';
import { endedOnPurpose, positionOf } from './standing.ts';
import { Stuck } from './stuck.ts';
import { Unattended } from './unattended.ts';
import { WakeUp } from './wake-up.ts';

/** A dialog at start-up leaves no trace, so a start that takes this long is taken for one. */
const LONG_START_MS = 30_000;

/** Knows where a run stands at each moment. With --keep-going it also acts on that. */
export class Watch {
  readonly wakeUp: WakeUp;
  private readonly failure: () => Failure | undefined;
  private readonly stuck: Stuck;
  private readonly retries: Retries | undefined;
  private readonly unattended: Unattended | undefined;
  private readonly withLock = pLimit(1);
  private readonly startedAt = awakeNow();
  private period: { position: Position; startedAt: number; awakeAt: number };
  private stuckReason: string | undefined;
  private willResume = false;
  private commands = { awaited: 0, lastAwaitedAt: Number.NEGATIVE_INFINITY };
  private end: { isOnPurpose: boolean; byQuit: boolean } | undefined;

  constructor(private readonly run: Run) {
    this.failure = watchFailures(run);
    this.wakeUp = new WakeUp(run);
    this.stuck = new Stuck(run);
    this.retries = run.settings.keepGoing ? new Retries(run, this.failure) : undefined;
    this.unattended = run.settings.keepGoing ? new Unattended(run) : undefined;
    this.period = { position: positionOf(this.circumstances()), startedAt: Date.now(), awakeAt: awakeNow() };
    run.events.on('the state of the run', {
      changed: () => this.update(),
      commands: ({ awaited }) => {
        if (this.commands.awaited > 0) this.commands.lastAwaitedAt = awakeNow();
        this.commands.awaited = awaited;
      },
      reset: ({ request }) => {
        // The request is withdrawn when Claude Code dies, but the next process still has to start the turn that it asked for.
        if (!this.end) this.willResume = request?.resume === true;
      },
    });
    void run.claude.ended.then(() => {
      this.end ??= { isOnPurpose: false, byQuit: false };
    });
  }

  get position(): Position {
    return this.period.position;
  }

  get standing(): Standing {
    return { ...this.position, since: new Date(this.period.startedAt).toISOString() };
  }

  /** Whether Claude Code's death at this moment would cut work short. */
  get isUnderWay(): boolean {
    const { isTurnRunning, subagents } = this.run.live.state;
    return isTurnRunning || subagents.length > 0 || this.willResume || this.setback !== undefined;
  }

  get setback(): Setback | undefined {
    return this.retries?.verdict?.kind === 'retry' ? this.retries.verdict.setback : undefined;
  }

  /** Call it every second or so while Claude Code runs. */
  look(session: Session | undefined): Promise<void> {
    return this.withLock(async () => {
      if (this.end) return;
      this.stuckReason = session && (await this.stuck.look(session));
      await this.retries?.look();
      await this.wakeUp.look();
      await this.act(session, false);
    });
  }

  lookLast(session: Session, { isOnPurpose }: HowItEnded, byQuit: boolean): Promise<void> {
    return this.withLock(async () => {
      await this.retries?.look({ isLast: true });
      this.end = { isOnPurpose, byQuit };
      if (isOnPurpose) await this.act(session, true);
      else this.update();
    });
  }

  private async act(session: Session | undefined, isLast: boolean): Promise<void> {
    this.update();
    const { position, startedAt, awakeAt } = this.period;
    await this.unattended?.look({
      session,
      period: { ...position, startedAt, lastedMs: awakeNow() - awakeAt },
      verdict: this.retries?.verdict,
      sinceCommandsMs: this.commands.awaited > 0 ? 0 : awakeNow() - this.commands.lastAwaitedAt,
      isLast,
    });
  }

  private update(): void {
    const circumstances = this.circumstances();
    const found = positionOf(circumstances);
    const position = this.end?.isOnPurpose ? endedOnPurpose(found, circumstances, this.end.byQuit) : found;
    if (position.phase !== this.position.phase || position.reason !== this.position.reason)
      this.period = { position, startedAt: Date.now(), awakeAt: awakeNow() };
  }

  private circumstances(): Circumstances {
    const { state } = this.run.live;
    const { pending, wasCancelled } = this.wakeUp;
    return {
      state,
      isStartHeld: awakeNow() - this.startedAt > LONG_START_MS,
      startsTurn: this.run.invocation.startsTurn,
      failure: this.failure(),
      retries: this.retries,
      stuck: this.stuckReason,
      scheduledJobs: pending ? 1 : state.scheduledJobs - Number(wasCancelled),
      willResume: this.willResume,
    };
  }
}
