import type { ApiError } from '../claude/transcript/api-errors.ts';
import type { Events } from '../feature/events.ts';
import type { Run, Session } from '../feature/run.ts';
import { count, formatDuration } from '../system/text/format.ts';
import { oneLine, shorten } from '../system/text/plain.ts';
import { HOUR_MS, repeat } from '../system/time.ts';
import { Backoff } from './backoff.ts';
import type { Pending } from './pending.ts';

const PROTECTS = 'keeping the run going';
const POLL_MS = 1000;
/** A turn can be followed at once by another, and a dialog be answered by the user's own hook. */
const SETTLE_MS = 3000;
const NOTICE_MS = 10_000;
/** A dialog at start-up leaves no trace, so a start that takes this long is taken for one. */
const LONG_START_MS = 30_000;
/** Claude Code's own retries leave no trace, so a reply that takes this long is taken for a wait. */
const LONG_REPLY_MS = 5 * 60_000;

/** With --keep-going: retries what Claude Code will not, calls the user when nobody sees it, and ends a run left idle. */
export function watchUnattended(run: Run, pending: Pending): void {
  const { events, settings, messages, claude, invocation, live } = run;
  const backoff = new Backoff(settings.keepGoingHours);
  const limitMs = settings.keepGoingHours * HOUR_MS;
  let session: Session | undefined;
  /** Until when a retry of ours is pending. */
  let retryUntil = 0;
  let hasGivenUp = false;
  let seenUntil = Date.now();
  let awaitedUntil = 0;
  /** When the phase of the turn last changed, or the model last replied. */
  const quietSince = (): number => Math.max(live.state.since, live.state.repliedAt ?? 0);
  /** For each thing that we do once in a quiet spell, the start of the last spell in which we did it. */
  const doneIn = new Map<string, number>();

  function isFirstTime(what: string): boolean {
    const isDone = doneIn.get(what) === quietSince();
    doneIn.set(what, quietSince());
    return !isDone;
  }

  async function callUser(reason: Events['needsUser']['reason'], message: string): Promise<void> {
    if (session) await events.emit('needsUser', { reason, message, session });
  }

  async function giveUp(message: string): Promise<void> {
    if (hasGivenUp) return;
    hasGivenUp = true;
    messages.tell(message, { alsoAtExit: true });
    await events.emit('happened', { kind: 'gave-up', detail: message });
    await callUser('gave-up', message);
  }

  async function onError(error: ApiError, at: string): Promise<void> {
    const text = shorten(oneLine(error.text), 200);
    if (!error.isPassing) return callUser('error', `The turn stopped on an error that waiting cannot cure: ${text}`);
    if (!live.quirks.lacksRetryWatchdog) return giveUp(`Claude Code has stopped retrying: ${text}`);
    // Under -p the process ends, and the launcher starts the next.
    if (invocation.print) return;
    const delayMs = backoff.next(error);
    if (delayMs === undefined)
      return giveUp(`Gave up after ${count(settings.keepGoingHours, 'hour')} of waiting: ${text}`);
    retryUntil = Date.now() + delayMs + SETTLE_MS;
    await events.emit('wake', { reason: 'error', at, delayMs });
    await events.emit('happened', {
      kind: 'wait',
      detail: `Trying again in ${formatDuration(delayMs)}, after: ${text}`,
    });
  }

  async function look(): Promise<void> {
    const { turn, openCalls, repliedAt } = live.state;
    const { isAwaiting } = pending;
    const since = quietSince();
    const now = Date.now();
    const isWaitingForModel = turn.phase === 'working' && openCalls.size === 0;
    if (isWaitingForModel && now - since > LONG_REPLY_MS && isFirstTime('wait'))
      await events.emit('happened', {
        kind: 'wait',
        detail: `No reply since ${new Date(since).toISOString()}; Claude Code is still trying.`,
      });
    if (isWaitingForModel && now - since > Math.max(limitMs, SETTLE_MS) && isFirstTime('gave-up')) {
      await giveUp(`Gave up after ${count(settings.keepGoingHours, 'hour')} of waiting for the model.`);
      claude.quit();
    }
    if (!claude.presence?.isUnseen) seenUntil = now;
    if (isAwaiting) awaitedUntil = now;
    if (seenUntil === now || now - since < SETTLE_MS || now < retryUntil || turn.phase === 'working') return;
    if (turn.phase === 'starting' && now - since < LONG_START_MS) return;
    // With no session yet, as at the picker, nobody could join it.
    if (turn.phase === 'starting' && session) {
      if (isFirstTime('dialog')) await callUser('dialog', 'It has not got going, and may be waiting at a dialog.');
      return;
    }
    if (turn.phase === 'waiting') {
      if (isFirstTime('dialog')) await callUser('dialog', 'It is waiting at a dialog.');
      return;
    }
    const idleMs = now - Math.max(since, seenUntil);
    // A server never ends, and must not hold the run for ever.
    if (isAwaiting && idleMs < limitMs) return;
    // The turn that an end starts follows it only after a moment.
    if (!isAwaiting && now - awaitedUntil < NOTICE_MS) return;
    if (turn.phase === 'idle' && since > seenUntil && repliedAt && isFirstTime('finished'))
      await callUser('finished', 'It has finished its turn.');
    if (idleMs >= settings.unseenIdleMinutes * 60_000 && isFirstTime('quit')) claude.quit();
  }

  const stop = repeat(POLL_MS, () => messages.guard(PROTECTS, look));
  void claude.ended.then(stop);
  claude.presence?.onChange(
    () => void events.emit('happened', { kind: claude.presence?.isUnseen ? 'unseen' : 'joined' }),
  );
  events.on(PROTECTS, {
    entered(entry) {
      session = entry.session;
    },
    step({ step: { entries, at = '' }, isNew }) {
      for (const entry of isNew ? entries : []) {
        if (entry.kind === 'reply' || entry.kind === 'tool-call') backoff.noteProgress();
        if (entry.kind === 'reply' || entry.kind === 'tool-call' || entry.kind === 'request') hasGivenUp = false;
        if (entry.kind === 'api-error') messages.later(PROTECTS, () => onError(entry, at));
      }
    },
  });
}
