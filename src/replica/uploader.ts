import type { Messages } from '../feature/messages.ts';
import { liveRuns } from '../store/runs.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { describeFolders } from '../store/sessions.ts';
import { explain, SafeError } from '../system/errors.ts';
import { count, formatBytes } from '../system/text/format.ts';
import { withTimeout } from '../system/time.ts';
import { hasSomethingToSend, lagOf, listUnfinished, markFinished, markUnfinished } from './backlog.ts';
import { describeBehind, describeFork } from './wording.ts';
import { EXIT_WAIT_MS, type ReplicaWorker } from './worker.ts';

/** Completes "Not protected: …". */
export const REPLICA = 'the copy in the replica';

export const TIMES = {
  /** The first push waits until Claude Code has started up, and so does the second try after a failure. */
  soonMs: 2000,
  /** With the mirror's own delay and the upload, new bytes are in the store within 15 s. */
  everyMs: 10_000,
  /** The user hears of a push that takes longer than this. */
  slowMs: 30_000,
  exitMs: EXIT_WAIT_MS,
};

type Followed = { folder: SessionFolder; isChecked: boolean; wasSent?: boolean; error?: unknown };
type Listener = Pick<Messages, 'tell' | 'tellAtExit' | 'fault' | 'recovered' | 'faults'>;

/** Decides when a run's sessions are pushed, and what the user hears of it. Only `finish` ever makes anyone wait. */
export class Uploader {
  private current: Followed | undefined;
  /** Sessions that this run has left, and those that an earlier run could not finish. */
  private readonly closed = new Map<string, Followed>();
  private round: Promise<void> | undefined;
  private catchingUp: Promise<void> | undefined;
  private isWantedAgain = false;
  private timer: NodeJS.Timeout | undefined;
  private failuresInARow = 0;
  private hasReadBacklog = false;
  private isFinishing = false;

  constructor(
    private readonly url: string,
    private readonly worker: Pick<ReplicaWorker, 'run' | 'stop'>,
    private readonly messages: Listener,
    private readonly times = TIMES,
  ) {}

  async enter(folder: SessionFolder): Promise<void> {
    if (this.current) this.closed.set(this.current.folder.sessionId, this.current);
    this.closed.delete(folder.sessionId);
    this.current = { folder, isChecked: false };
    this.schedule(this.times.soonMs);
    await markUnfinished(folder, this.url);
  }

  /** Makes the next push look for another machine's work, which may have come while the session sat idle here. */
  checkAgain(): void {
    if (this.current) this.current.isChecked = false;
  }

  pushNow(): void {
    if (this.isFinishing) return;
    this.isWantedAgain = this.round !== undefined;
    this.round ??= this.pushCurrent().finally(() => {
      this.round = undefined;
      const { soonMs, everyMs } = this.times;
      if (this.isWantedAgain) this.schedule(0);
      else if (this.failuresInARow === 1) this.schedule(soonMs);
      else if (!this.timer) this.schedule(everyMs);
    });
  }

  /** Sends the rest, for a limited time or until `givingUp` resolves, and says what the replica then still lacks. */
  async finish(givingUp?: Promise<unknown>): Promise<void> {
    this.isFinishing = true;
    clearTimeout(this.timer);
    const { current } = this;
    const sendAll = async (): Promise<void> => {
      await this.round;
      if (current) await this.close(current);
      await this.catchUp();
    };
    try {
      await withTimeout(this.times.exitMs, Promise.race([sendAll(), ...(givingUp ? [givingUp] : [])]));
      await this.tellWhatIsLacking([...(current ? [current] : []), ...this.closed.values()]);
    } finally {
      this.worker.stop();
    }
  }

  /** The next round is timed from the start of this one, so that a slow upload does not add to the wait. */
  private schedule(ms: number): void {
    clearTimeout(this.timer);
    if (this.isFinishing) return;
    this.timer = setTimeout(() => {
      this.schedule(this.times.everyMs);
      this.pushNow();
    }, ms);
  }

  private async pushCurrent(): Promise<void> {
    const { current } = this;
    if (!current) return;
    const slow = setTimeout(
      () => void this.tellFault(current, new SafeError('SLOW', 'The store is slow.')),
      this.times.slowMs,
    );
    const isSent = await this.push(current, current.isChecked ? 'only sends' : 'checks');
    clearTimeout(slow);
    this.failuresInARow = isSent ? 0 : this.failuresInARow + 1;
    if (isSent) this.messages.recovered(REPLICA);
    // One failure is common, as when a laptop wakes before its network does.
    if (this.failuresInARow > 1) await this.tellFault(current, current.error);
    if (isSent) this.catchUp().catch((error: unknown) => this.messages.fault(REPLICA, error));
  }

  /** Runs beside the current session's pushes, which a large backlog must not hold up. */
  private catchUp(): Promise<void> {
    this.catchingUp ??= (async () => {
      for (const folder of this.hasReadBacklog ? [] : await listUnfinished(this.url)) {
        if (folder.sessionId === this.current?.folder.sessionId || (await isLiveElsewhere(folder))) continue;
        const [saved] = await describeFolders([folder]);
        // What the user has purged is never sent unasked.
        if (saved?.manifest?.purgedAt) await markFinished(folder, this.url);
        else this.closed.set(folder.sessionId, { folder, isChecked: false });
      }
      this.hasReadBacklog = true;
      for (const session of this.closed.values()) await this.close(session);
    })().finally(() => {
      this.catchingUp = undefined;
    });
    return this.catchingUp;
  }

  private async close(session: Followed): Promise<void> {
    // Listing a long session takes a while, and the last words must not wait for that.
    if (session.wasSent && !(await this.push(session, 'only sends'))) return;
    if (!(await this.push(session, 'last'))) return;
    const { folder } = session;
    // The run may have gone back into the session meanwhile.
    if (session !== this.current && folder.sessionId === this.current?.folder.sessionId) return;
    this.closed.delete(folder.sessionId);
    if (!(await isLiveElsewhere(folder))) await markFinished(folder, this.url);
  }

  /** A push that checks, as the last one does, also lists the store. False if it failed. */
  private async push(session: Followed, kind: 'only sends' | 'checks' | 'last'): Promise<boolean> {
    const { folder } = session;
    if (!hasSomethingToSend(folder)) return true;
    try {
      const checks = kind !== 'only sends';
      const { otherBranches, isBehind } = await this.worker.run('push', { folder, checks, isLast: kind === 'last' });
      session.isChecked ||= checks;
      Object.assign(session, { wasSent: true, error: undefined });
      if (isBehind) this.messages.tell(describeBehind(folder.sessionId));
      else if (otherBranches.length > 0)
        this.messages.tell(describeFork(folder.sessionId, otherBranches), {
          key: `fork of ${folder.sessionId}`,
          alsoAtExit: true,
        });
      return true;
    } catch (error) {
      const isNewError = session.error === undefined || explain(session.error) !== explain(error);
      session.error = error;
      // The note only lets `status` name the reason. The failure itself is told by the caller.
      if (isNewError) await Promise.allSettled([markUnfinished(folder, this.url, explain(error))]);
      return false;
    }
  }

  private async tellFault({ folder }: Followed, error: unknown): Promise<void> {
    if (this.isFinishing) return;
    const lag = await lagOf(folder, this.url).then(
      ({ behindBytes }) => formatBytes(behindBytes),
      () => 'the latest part',
    );
    // Under one code, an outage is told once, however its symptoms change.
    const text = `It lacks ${lag} of this session, which is safe on this machine and is sent as soon as possible. ${explain(error)}`;
    this.messages.fault(REPLICA, new SafeError('REPLICA_BEHIND', text, { cause: error }));
  }

  private async tellWhatIsLacking(sessions: Followed[]): Promise<void> {
    const behind: { session: Followed; bytes: number }[] = [];
    for (const session of sessions) {
      const { behindBytes } = await lagOf(session.folder, this.url);
      if (behindBytes > 0 && !(await isLiveElsewhere(session.folder))) behind.push({ session, bytes: behindBytes });
    }
    const [first] = behind;
    if (!first) return;
    const { folder, error } = first.session;
    const what = behind.length > 1 ? count(behind.length, 'session') : `session ${folder.sessionId.slice(0, 8)}`;
    const reason = error === undefined ? 'The store did not take it all in time.' : explain(error);
    this.messages.tellAtExit(
      [
        `The replica still lacks ${formatBytes(behind.reduce((sum, { bytes }) => sum + bytes, 0))} of ${what}.`,
        ...(this.messages.faults.has(REPLICA) ? [] : [reason]),
        `The next run sends it, and so does: claude-safe replica push ${behind.length > 1 ? '--all' : folder.sessionId.slice(0, 8)}`,
      ].join(' '),
    );
  }
}

async function isLiveElsewhere({ sessionId }: SessionFolder): Promise<boolean> {
  return (await liveRuns(sessionId)).some(({ supervisor }) => supervisor.pid !== process.pid);
}
