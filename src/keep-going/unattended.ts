import type { NeedOfUser } from '../feature/events.ts';
import type { Run, Session } from '../feature/run.ts';
import { HOUR_MS } from '../system/time.ts';
import { Presence } from './presence.ts';
import type { Verdict } from './retries.ts';
import type { Position } from './standing.ts';

/** One turn can be followed at once by another, and a hook of the user's can answer a dialog. */
const SETTLE_MS = 3000;
/** A command that is about to end, or has just ended, starts another turn within this time. */
const COMMAND_MS = 10_000;

/** A stretch of time in which a run's position stays the same. Durations count only time awake. */
export type Period = Position & { startedAt: number; lastedMs: number };

export type Situation = {
  session: Session | undefined;
  period: Period;
  verdict: Verdict | undefined;
  /** How long ago Claude Code was last waiting for a background command. It is 0 while it does. */
  sinceCommandsMs: number;
  /** Claude Code has ended, so this is the last chance to call. */
  isLast: boolean;
};

/** With --keep-going, calls the user when they are needed and away, and ends a run that was left idle with no terminal. */
export class Unattended {
  private readonly presence: Presence;
  private calledFor: { startedAt: number; reason: NeedOfUser['reason'] } | undefined;
  private hasQuit = false;

  constructor(private readonly run: Run) {
    this.presence = new Presence(run);
  }

  async look(situation: Situation): Promise<void> {
    const { session, period } = situation;
    const need = this.needIn(situation, this.presence.isAway);
    const hasCalled = this.calledFor?.startedAt === period.startedAt && this.calledFor.reason === need?.reason;
    if (session && need && !hasCalled) {
      this.calledFor = { startedAt: period.startedAt, reason: need.reason };
      await this.run.events.emit('needsUser', { ...need, session });
    } else if (!this.hasQuit && !situation.isLast && this.isAbandoned(situation)) {
      this.hasQuit = true;
      this.run.claude.quit();
    }
  }

  private needIn(situation: Situation, isAway: boolean): Omit<NeedOfUser, 'session'> | undefined {
    const { period, verdict, isLast } = situation;
    const { phase, reason: message } = period;
    if (verdict?.kind === 'gave-up') return { reason: 'gave-up', message };
    if (verdict?.kind === 'error')
      return { reason: 'error', message: `The turn stopped on an error that waiting cannot cure: ${message}` };
    // A -p run ends as soon as it has finished, and any other only because someone has ended it.
    const isDue = isLast ? this.run.invocation.print && !verdict : hasSettled(situation);
    if (!isAway || !isDue) return undefined;
    if (phase === 'waiting') return { reason: 'dialog', message };
    if (phase === 'failed' && verdict?.kind === 'cancelled' && !verdict.isByEscape)
      return {
        reason: 'error',
        message: `The turn was not tried again, because you typed during the wait: ${message}`,
      };
    if (phase === 'stuck') return { reason: 'stuck', message };
    // Whoever has pressed a key or closed the terminal since the turn ended has seen that.
    const { repliedAt, since } = this.run.live.state;
    const hasEndedUnnoticed =
      repliedAt !== undefined && (isLast || Math.max(since, repliedAt) > this.presence.lastSignAt);
    return phase === 'idle' && hasEndedUnnoticed
      ? { reason: 'finished', message: 'It has finished its turn.' }
      : undefined;
  }

  private isAbandoned(situation: Situation): boolean {
    const { settings, live } = this.run;
    const { session, period, sinceCommandsMs } = situation;
    if (!this.presence.isUnseen || !hasSettled(situation)) return false;
    // With no session yet, as at the picker, nobody could join it.
    if (period.phase === 'waiting') return !session && live.state.turn.phase === 'starting';
    if (live.state.turn.phase === 'starting' || (live.state.isTurnRunning && period.phase !== 'failed')) return false;
    const idleMs = Math.min(period.lastedMs, this.presence.quietMs());
    // A server never ends, and must not hold the run for ever.
    const isAwaiting = period.phase === 'working' || sinceCommandsMs === 0;
    return idleMs >= Math.max(settings.unseenIdleMinutes * 60_000, isAwaiting ? settings.keepGoingHours * HOUR_MS : 0);
  }
}

function hasSettled({ period, sinceCommandsMs }: Situation): boolean {
  if (period.phase === 'waiting' || period.phase === 'stuck') return period.lastedMs >= SETTLE_MS;
  if (sinceCommandsMs === 0) return period.lastedMs >= COMMAND_MS;
  return period.lastedMs >= SETTLE_MS && sinceCommandsMs >= COMMAND_MS;
}
