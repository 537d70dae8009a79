import { retryVariables } from '../claude/cli/retries.ts';
import type { Run } from '../feature/run.ts';
import { awakeNow } from '../system/awake.ts';
import { count, formatDuration } from '../system/text/format.ts';
import { HOUR_MS } from '../system/time.ts';
import type { Setback } from './backoff.ts';
import { Backoff } from './backoff.ts';
import type { Failure } from './setbacks.ts';

/** The hook that reports an error can come before the transcript's fuller record of it. */
const SETTLE_MS = 1000;
/** How long past its time a try may fail to start, as it does under a half-typed draft on an old release. */
const OVERDUE_MS = 60_000;
/** Claude Code's own retries leave no trace, so a reply that takes this long is noted as a wait. */
const LONG_REPLY_MS = 5 * 60_000;
const SHORTEST_LIMIT_MS = 3000;

/** What has become of a failure. Under -p Claude Code exits, and a `retry` is for the launcher to make. */
export type Verdict =
  | { kind: 'retry'; setback: Setback }
  | { kind: 'error' | 'gave-up'; reason: string }
  /** What the user types also withdraws a try, but only Esc shows that they want none. */
  | { kind: 'cancelled'; isByEscape: boolean };

/** Starts the turn again after each passing failure that Claude Code's own watchdog leaves alone. */
export class Retries {
  /** Undefined until a failure has been judged, and again once work goes on. */
  verdict: Verdict | undefined;
  private readonly backoff: Backoff;
  private quiet = { since: 0, awakeAt: 0, isInJournal: false };
  /** When the user pressed Esc, and when they sent each input that is not known to be harmless. */
  private escapedAt = 0;
  private sentAt: number[] = [];
  private dueAt: number | undefined;

  constructor(
    private readonly run: Run,
    private readonly failure: () => Failure | undefined,
  ) {
    this.backoff = new Backoff(run.settings.keepGoingHours);
    run.events.on('trying again after an error', {
      // A reply is no progress by itself, since it may be about to break off again.
      step: ({ step, isNew }) =>
        isNew && step.entries.some(({ kind }) => kind === 'tool-result') && this.backoff.noteProgress(),
      changed: ({ state, before }) => before.isPanelOpen && !state.isPanelOpen && this.notePanelClosed(),
      prompted: ({ request }) => request !== undefined && this.backoff.noteProgress(),
      turnStarted: () => {
        this.verdict = undefined;
        this.sentAt = [];
      },
      userActed: ({ action }) => {
        if (action === 'sent') this.sentAt.push(Date.now());
        else this.escapedAt = Date.now();
        if (this.verdict?.kind === 'retry' || this.verdict?.kind === 'cancelled') this.verdict = this.cancellation();
      },
    });
  }

  /** If nothing was chosen in a panel, the command that opened it was only a look, as /status and /usage are. */
  private notePanelClosed(): void {
    if ((this.run.live.keys?.choseAt ?? 0) > (this.sentAt.at(-1) ?? 0)) return;
    this.sentAt.pop();
    if (this.verdict?.kind === 'cancelled') this.verdict = this.cancellation();
  }

  /** Defined if the user has done something since the failure that another try might override, such as a rewind. */
  private cancellation(): Verdict | undefined {
    const { since } = this.run.live.state;
    const isByEscape = this.escapedAt > since;
    return isByEscape || this.sentAt.some((time) => time > since) ? { kind: 'cancelled', isByEscape } : undefined;
  }

  /** With `isLast`, Claude Code has ended and nothing more will come. */
  async look({ isLast = false } = {}): Promise<void> {
    const { turn, since, repliedAt = 0, openCalls } = this.run.live.state;
    const changedAt = Math.max(since, repliedAt);
    const failure = this.failure();
    if (changedAt !== this.quiet.since) {
      // Having given up holds until the model answers or another turn begins, however the present turn ends.
      if (this.verdict?.kind !== 'gave-up' || repliedAt > this.quiet.since) this.verdict = undefined;
      this.quiet = { since: changedAt, awakeAt: awakeNow(), isInJournal: false };
      this.dueAt = undefined;
    }
    const quietMs = awakeNow() - this.quiet.awakeAt;
    if (this.verdict?.kind === 'retry' && this.dueAt !== undefined && awakeNow() > this.dueAt + OVERDUE_MS)
      return this.giveUp(`Could not start the turn again, after: ${this.verdict.setback.text}`);
    if (this.verdict) return;
    if (turn.phase === 'working' && openCalls.size === 0 && !isLast) return this.whileWaitingForModel(quietMs);
    if (quietMs < SETTLE_MS && !isLast) return;
    if (failure) await this.judge(failure, isLast);
    else if (turn.phase === 'idle') this.backoff.noteProgress();
  }

  private async judge(failure: Failure, isLast: boolean): Promise<void> {
    const { events, invocation } = this.run;
    const { kind, text } = failure;
    if (failure.isFinal) {
      this.verdict = { kind: 'error', reason: text };
      return;
    }
    this.verdict = this.cancellation();
    if (this.verdict) return;
    if (await this.isLeftToUser(failure)) return this.giveUp(`Claude Code has stopped retrying: ${text}`);
    this.verdict = { kind: 'retry', setback: failure };
    if (invocation.print || isLast) return;
    const next = this.backoff.next(failure);
    if ('giveUp' in next) return this.giveUp(next.giveUp);
    const { delayMs } = next;
    this.dueAt = awakeNow() + delayMs;
    await events.emit('wake', { reason: kind, at: new Date(this.quiet.since).toISOString(), delayMs });
    await events.emit('happened', { kind: 'wait', detail: describeWait(delayMs, failure) });
  }

  /** Whoever has set the number of Claude Code's retries means that number. It does not cover a reply that broke off. */
  private async isLeftToUser({ kind, hasBrokenOff }: Failure): Promise<boolean> {
    const { live, version, invocation, settings } = this.run;
    if (kind !== 'error' || hasBrokenOff || live.quirks.lacksRetryWatchdog) return false;
    return Object.keys(await retryVariables(version, invocation, settings.keepGoingHours)).length === 0;
  }

  private async whileWaitingForModel(quietMs: number): Promise<void> {
    const { events, settings, claude, invocation } = this.run;
    if (quietMs > LONG_REPLY_MS && !this.quiet.isInJournal) {
      this.quiet.isInJournal = true;
      const detail = `No reply since ${new Date(this.quiet.since).toISOString()}; Claude Code is still trying.`;
      await events.emit('happened', { kind: 'wait', detail });
    }
    if (quietMs <= Math.max(settings.keepGoingHours * HOUR_MS, SHORTEST_LIMIT_MS)) return;
    await this.giveUp(`Gave up after ${count(settings.keepGoingHours, 'hour')} of waiting for the model.`);
    // Someone at a terminal would lose their screen and their draft, and can end the wait with Esc.
    if (invocation.print || claude.presence?.isUnseen) claude.quit();
  }

  private async giveUp(reason: string): Promise<void> {
    this.verdict = { kind: 'gave-up', reason };
    this.run.messages.tell(reason, { alsoAtExit: true });
    await this.run.events.emit('happened', { kind: 'gave-up', detail: reason });
  }
}

export function describeWait(delayMs: number, { text }: Setback): string {
  return `Trying again in ${formatDuration(delayMs)}, after: ${text}`;
}
