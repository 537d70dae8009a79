import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeInvocation } from '../claude/cli/arguments.ts';
import { withoutOwnResumePrompt } from '../claude/cli/resume-arguments.ts';
import type { Session } from '../feature/run.ts';
import { callUser } from '../handoff/call-user.ts';
import type { Setback } from '../keep-going/backoff.ts';
import { Backoff } from '../keep-going/backoff.ts';
import { Crashes } from '../keep-going/crashes.ts';
import type { Ending } from '../keep-going/ending.ts';
import { formatResumeCommand } from '../keep-going/resume-command.ts';
import { describeWait } from '../keep-going/retries.ts';
import { addToJournal } from '../store/journal.ts';
import { readManifest } from '../store/manifest.ts';
import { writeStanding } from '../store/standing.ts';
import { readIndex } from '../store/transcript-index.ts';
import { explain } from '../system/errors.ts';
import { abbreviateHome } from '../system/fs/paths.ts';
import { logFault } from '../system/log-fault.ts';
import { count, formatBytes } from '../system/text/format.ts';
import { beforeResume } from './before-resume.ts';
import { argumentsToGoOn, markReplaced, whyLimitsForbid } from './going-on.ts';
import type { Prepared } from './prepare.ts';

const PARTIAL_COST =
  'Claude Code was started again, and this version does not tell what it had cost until then. The result has only the cost of the last start.';

/** Either what to start next, or the lines with which the run ends. */
type Next = Pick<Prepared, 'start' | 'facts' | 'notices'> | { lines: string[] };
type Ended = Ending & { session: Session };

/** Decides what follows each end of Claude Code: nothing, advice on how to go on, or with --keep-going another start. */
export class Restarts {
  private readonly backoff: Backoff;
  private readonly crashes = new Crashes();
  private isCostUnknown = false;

  /** `stopping` aborts when we are told to end. */
  constructor(
    private readonly prepared: Prepared,
    private readonly stopping: AbortSignal,
  ) {
    this.backoff = new Backoff(prepared.facts.settings.keepGoingHours);
  }

  async after(ending: Ending): Promise<Next> {
    const { settings, invocation, keepsHistory } = this.prepared.facts;
    const { session, reason, cause, setback } = ending;
    if (!session || !keepsHistory) return { lines: [] };
    const ended = { ...ending, session };
    // A host that streams the input is in charge of its own Claude Code.
    if (!settings.keepGoing || invocation.streamsInput || this.stopping.aborted)
      return { lines: reason === 'crash' ? await this.advice(ended) : [] };
    if (this.crashes.restartsInARow > 0 && ending.isErrorAtStart)
      return this.giveUp(ended, `Claude Code ${cause} when it was started again.`);
    if (reason === 'crash') return this.afterCrash(ended);
    // With stream-json, the failed result has already been printed.
    const canRetry = invocation.print && invocation.outputFormat !== 'stream-json';
    if (setback && canRetry) return this.afterSetback(ended, setback);
    return { lines: this.isCostUnknown && invocation.outputFormat !== 'text' ? [PARTIAL_COST] : [] };
  }

  private async afterCrash(ended: Ended): Promise<Next> {
    if (this.prepared.facts.invocation.print && !ended.wasUnderWay) return { lines: await this.advice(ended) };
    const next = this.crashes.next(ended);
    if ('giveUp' in next) return this.giveUp(ended, next.giveUp);
    return this.restart({ ...ended, notes: ended.notes.concat(next.warning ?? []) }, next.delayMs);
  }

  private async afterSetback(ended: Ended, setback: Setback): Promise<Next> {
    if (ended.hasProgress) this.backoff.noteProgress();
    const next = this.backoff.next(setback);
    if ('giveUp' in next) return this.giveUp(ended, next.giveUp);
    await this.note(ended.session, 'wait', describeWait(next.delayMs, setback));
    const cause = setback.kind === 'error' ? 'stopped on a temporary error' : 'stopped without a whole reply';
    return this.restart({ ...ended, cause, wasUnderWay: true }, next.delayMs);
  }

  private async restart(ended: Ended, delayMs: number): Promise<Next> {
    const { session, launch, cause, notes, wasUnderWay } = ended;
    const obstacle = whyLimitsForbid(launch);
    if (obstacle) return this.giveUp(ended, `The run was not started again, because ${obstacle}.`);
    await Promise.allSettled([sleep(delayMs, undefined, { signal: this.stopping })]);
    if (this.stopping.aborted) return { lines: [] };
    const { facts, command } = this.prepared;
    this.isCostUnknown ||= launch.spent?.usd === null;
    const newId = launch.unwrittenRequest ? randomUUID() : undefined;
    const sessionId = newId ?? session.id;
    const args = await argumentsToGoOn(launch, { folder: session.folder, cause, startsTurn: wasUnderWay });
    const invocation = { ...describeInvocation(args), hooksOffBy: facts.invocation.hooksOffBy };
    const notices = newId ? [] : (await beforeResume(invocation, facts.settings, launch.cwd)).notices;
    if (newId) await markReplaced(session.folder).catch(carryOnWithout);
    const start = command(args, sessionId, newId);
    return {
      start: { ...start, env: withoutOwnResumePrompt(start.env), cwd: launch.cwd },
      facts: {
        ...facts,
        invocation,
        sessionId,
        forkOf: undefined,
        startedAt: new Date().toISOString(),
        restart: { cause, notes, launch },
      },
      notices: [`Claude Code ${cause}, and was started again.`, ...notices],
    };
  }

  private async giveUp(ended: Ended, message: string): Promise<Next> {
    const { session } = ended;
    const lines = [message, ...(await this.advice(ended))];
    await this.note(session, 'gave-up', message);
    await callUser({ reason: 'gave-up', message, session }, this.prepared.facts.settings).catch((error: unknown) =>
      lines.push(explain(error)),
    );
    return { lines };
  }

  private async advice({ cause, launch, session: { id, folder } }: Ended): Promise<string[]> {
    if (launch.unwrittenRequest)
      return [`Claude Code ${cause} before it had written the conversation down, so there is none to resume.`];
    const snapshot = (await readIndex(folder)).snapshots.at(-1);
    const reports = (await readManifest(folder))?.tasks.length ?? 0;
    const saved = [
      snapshot && `the transcript (${formatBytes(snapshot.bytes)})`,
      reports > 0 && count(reports, 'report'),
    ]
      .filter(Boolean)
      .join(' and ');
    const where = saved ? ` Saved ${saved} in ${abbreviateHome(folder.path)}.` : '';
    return [`Claude Code ${cause}.${where}\nTo go on: ${formatResumeCommand(id, launch)}`];
  }

  /** No supervisor is running at this moment, so the journal and the record of how the run stands are ours to keep. */
  private async note({ folder }: Session, kind: 'wait' | 'gave-up', detail: string): Promise<void> {
    const since = new Date().toISOString();
    await Promise.all([
      addToJournal(folder, { kind, detail }),
      writeStanding(folder, { phase: kind === 'wait' ? 'working' : 'failed', reason: detail, since }),
    ]).catch(carryOnWithout);
  }
}

/** The supervisor has already told of any fault of the session's folder, and the run must go on in spite of it. */
function carryOnWithout(error: unknown): Promise<unknown> {
  return logFault("a session's records were not written", error);
}
