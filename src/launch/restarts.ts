import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeInvocation } from '../claude/cli/arguments.ts';
import { resumeArguments } from '../claude/cli/resume-arguments.ts';
import { OWN_PROMPT_MARK } from '../claude/transcript/user-words.ts';
import { versionHas } from '../claude/versions.ts';
import type { Events } from '../feature/events.ts';
import type { Session } from '../feature/run.ts';
import { callForUser } from '../handoff/user-hook-payload.ts';
import { Backoff } from '../keep-going/backoff.ts';
import type { Ending } from '../keep-going/ending.ts';
import { addToJournal } from '../store/journal.ts';
import { readManifest } from '../store/manifest.ts';
import { readIndex } from '../store/transcript-index.ts';
import { explain } from '../system/errors.ts';
import { abbreviateHome } from '../system/fs/paths.ts';
import { logFault } from '../system/log-fault.ts';
import { count, formatBytes, formatDuration } from '../system/text/format.ts';
import { oneLine, shellQuote, shorten } from '../system/text/plain.ts';
import { beforeResume } from './before-resume.ts';
import type { Prepared } from './prepare.ts';

const MOST_RESTARTS = 5;
/** The out-of-memory killer may not be done yet. */
const PAUSE_MS = 500;

type Next = Pick<Prepared, 'start' | 'facts' | 'notices'> | { lines: string[] };

/** Decides what follows each end of Claude Code: nothing, a word on how to go on, or with --keep-going another start. */
export class Restarts {
  private readonly backoff: Backoff;
  private inARow = 0;
  /** What one process has not shown, such as the permission mode, holds as the one before left it. */
  private resumption: Ending['resumption'] = {};
  private owed: Pick<Ending, 'wasUnderWay' | 'notes'> = { wasUnderWay: false, notes: [] };

  constructor(
    private readonly args: string[],
    private readonly prepared: Prepared,
  ) {
    this.backoff = new Backoff(prepared.facts.settings.keepGoingHours);
  }

  /** `stopping` aborts when the user signals us. */
  async after(ending: Ending, stopping: AbortSignal): Promise<Next> {
    const { settings, invocation, version } = this.prepared.facts;
    const { session, reason, cause, error, hasProgress } = ending;
    if (!session) return { lines: [] };
    this.remember(ending);
    const mayRestart = settings.keepGoing && !invocation.streamsInput && !stopping.aborted;
    const isStalled =
      reason === 'exit' &&
      invocation.print &&
      error?.isPassing &&
      invocation.outputFormat !== 'stream-json' &&
      !versionHas(version, 'retryWatchdog');
    const failedToStart = this.inARow > 0 && !hasProgress && ending.isErrorAtStart;
    if (mayRestart && failedToStart)
      return this.giveUp(ending, session, `Claude Code ${cause} when it was started again.`);
    if (mayRestart && isStalled) {
      const delayMs = this.backoff.next(error);
      if (delayMs === undefined)
        return this.giveUp(ending, session, `Gave up after ${count(settings.keepGoingHours, 'hour')} of waiting.`);
      await this.note(session, {
        kind: 'wait',
        detail: `Trying again in ${formatDuration(delayMs)}, after: ${shorten(oneLine(error.text), 200)}`,
      });
      return this.restart({ ...ending, cause: 'stopped on a passing error' }, session, delayMs, stopping);
    }
    if (reason !== 'crash') return { lines: [] };
    if (!mayRestart || (invocation.print && !this.owed.wasUnderWay))
      return { lines: await this.advice(ending, session) };
    if (++this.inARow > MOST_RESTARTS)
      return this.giveUp(ending, session, `Gave up after ${MOST_RESTARTS} restarts with no progress.`);
    return this.restart(ending, session, PAUSE_MS * this.inARow, stopping);
  }

  private remember({ resumption, hasProgress, wasUnderWay, notes, wasPrompted }: Ending): void {
    const { model, permissionMode, firstPrompt } = this.resumption;
    this.resumption = {
      model: resumption.model ?? model,
      permissionMode: resumption.permissionMode ?? permissionMode,
      firstPrompt: firstPrompt ?? resumption.firstPrompt,
    };
    // A process that died before it took our prompt has passed nothing on.
    if (wasPrompted || !this.owed.wasUnderWay) this.owed = { wasUnderWay, notes };
    if (hasProgress || (wasPrompted && !wasUnderWay && !this.prepared.facts.invocation.print)) this.inARow = 0;
    if (hasProgress) this.backoff.noteProgress();
  }

  private async restart(
    { cause, cwd, unwrittenRequest }: Ending,
    session: Session,
    delayMs: number,
    stopping: AbortSignal,
  ): Promise<Next> {
    await Promise.allSettled([sleep(delayMs, undefined, { signal: stopping })]);
    if (stopping.aborted) return { lines: [] };
    const { facts, command } = this.prepared;
    const goesOn = this.owed.wasUnderWay || facts.invocation.print;
    const prompt = goesOn
      ? `${OWN_PROMPT_MARK} Claude Code ${cause}, and was started again. Carry on with the task.`
      : undefined;
    const newId = unwrittenRequest ? randomUUID() : undefined;
    const sessionId = newId ?? session.id;
    const args = resumeArguments(this.args, {
      ...this.resumption,
      sessionId: newId ? undefined : sessionId,
      prompt: unwrittenRequest ?? prompt,
    });
    const invocation = { ...describeInvocation(args), makesWorktree: facts.invocation.makesWorktree };
    const notices = newId ? [] : (await beforeResume(invocation, facts.settings, cwd)).notices;
    return {
      start: { ...command(args, sessionId, newId), cwd: cwd === facts.cwd ? undefined : cwd },
      facts: {
        ...facts,
        invocation,
        sessionId,
        forkOf: undefined,
        startedAt: new Date().toISOString(),
        restart: { cause, notes: this.owed.notes },
      },
      notices: [`Claude Code ${cause}, and was started again.`, ...notices],
    };
  }

  private async giveUp(ending: Ending, session: Session, message: string): Promise<Next> {
    const lines = [message, ...(await this.advice(ending, session))];
    await this.note(session, { kind: 'gave-up', detail: message });
    await callForUser({ reason: 'gave-up', message, session }, this.prepared.facts.settings).catch((error: unknown) =>
      lines.push(explain(error)),
    );
    return { lines };
  }

  private async advice({ cause, cwd, unwrittenRequest }: Ending, { id, folder }: Session): Promise<string[]> {
    if (unwrittenRequest)
      return [`Claude Code ${cause} before it had written the conversation down, so there is none to resume.`];
    const { facts } = this.prepared;
    const snapshot = (await readIndex(folder)).snapshots.at(-1);
    const reports = (await readManifest(folder))?.tasks.length ?? 0;
    const saved = [
      snapshot && `the transcript (${formatBytes(snapshot.bytes)})`,
      reports > 0 && count(reports, 'report'),
    ]
      .filter(Boolean)
      .join(' and ');
    const words = [
      'claude-safe',
      ...facts.ownArguments,
      ...resumeArguments(this.args, {
        ...this.resumption,
        sessionId: id,
        prompt: facts.invocation.print ? 'Carry on.' : undefined,
      }),
    ];
    const command = `${cwd === facts.cwd ? '' : `cd ${shellQuote(cwd)} && `}${words.map(shellQuote).join(' ')}`;
    return [
      `Claude Code ${cause}.${saved ? ` Saved ${saved} in ${abbreviateHome(folder.path)}.` : ''}\nTo go on: ${command}`,
    ];
  }

  /** The supervisor has told of any fault of this folder, and the run must go on in spite of it. */
  private async note({ folder }: Session, entry: Events['happened']): Promise<void> {
    await addToJournal(folder, entry).catch((error: unknown) => logFault('the journal was not written', error));
  }
}
