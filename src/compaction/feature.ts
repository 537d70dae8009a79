import { isCompactionOff } from '../claude/cli/settings-files.ts';
import { OWN_TOOL_PREFIX } from '../claude/own-tools.ts';
import { isTooLong } from '../claude/transcript/api-errors.ts';
import type { Step } from '../claude/transcript/steps.ts';
import type { Compaction, Submission } from '../feature/live.ts';
import type { Run, Session } from '../feature/run.ts';
import type { CompactInput } from '../protocol/messages.ts';
import { readIndex } from '../store/transcript-index.ts';
import { SafeError } from '../system/errors.ts';
import { oneLine, shorten } from '../system/text/plain.ts';
import { HELD_BY_HOOK } from './cycle.ts';
import { CycleRunner } from './cycle-runner.ts';

const PROTECTS = 'compaction on request';

/** Feeds the compaction cycle with what Claude Code and the user do, and reports compactions that fail. */
export class CompactionOnRequest {
  private readonly runner: CycleRunner;
  private session: Session | undefined;
  /** Where a feature last asked for a turn. That can be while the session is still starting, which must not drop it. */
  private wokenSession: Session | undefined;

  constructor(private readonly run: Run) {
    const { events, live, messages, settings, log } = run;
    const runner: CycleRunner = new CycleRunner({
      attempt: (input, signal) => this.attempt(input, signal),
      tellAgent: (text) => live.outbox.tell(text),
      tellUser: (text) => messages.tell(text),
      onFailure: (error) => this.fail({ error }),
      onRequestChange: () => void events.emit('reset', { request: runner.request }),
    });
    this.runner = runner;
    run.answers.compact = (request) => this.ask(request);
    events.on(PROTECTS, {
      entered: ({ session }) => {
        this.session = session;
      },
      left: ({ isLast }) => isLast && runner.feed({ kind: 'session-changed' }),
      turnStarted: () => runner.feed({ kind: 'turn-start' }),
      turnEnded: () => runner.feed({ kind: 'turn-end' }),
      sentBack: () => runner.feed({ kind: 'sent-back' }),
      calledOff: () => runner.feed({ kind: 'user-cancel' }),
      prompted: ({ request }) => runner.feed({ kind: request === undefined ? 'turn-start' : 'user-prompt' }),
      userActed: ({ action }) => {
        const { name } = runner.state.phase;
        runner.feed({ kind: action === 'sent' ? 'user-sent' : 'user-cancel' });
        if (name !== runner.state.phase.name) log.info({ phase: name }, 'an order was withdrawn');
      },
      compacting: ({ trigger }) => trigger === 'manual' && runner.feed({ kind: 'reset-begun' }),
      sessionEnding: ({ isClear }) => isClear && runner.request?.clear && runner.feed({ kind: 'reset-begun' }),
      summaryDue: ({ reply }) => {
        reply.instructions = runner.request?.preserve;
      },
      compactionEnded: ({ compaction }) =>
        compaction.phase === 'failed' ? this.fail(compaction) : runner.feed({ kind: 'compacted' }),
      contextReady: ({ source, session }) => {
        if (source === 'clear') runner.feed({ kind: 'cleared' });
        else if (source !== 'compact' && session !== this.wokenSession) runner.feed({ kind: 'session-changed' });
      },
      step: ({ step, isNew }) => isNew && this.onStep(step),
      assessed: ({ isUnfinished, isCalledOff }) => {
        const isWanted = settings.resume === 'always' || (settings.resume === 'unfinished' && isUnfinished);
        runner.feed({ kind: 'decided', resumes: settings.autoResume && isWanted && !isCalledOff });
        log.info({ phase: runner.state.phase.name, isUnfinished, isCalledOff }, 'after a compaction');
      },
      wake: ({ reason, at, delayMs }) => {
        const { isCalledOff, requestedAt = 0 } = live.state;
        this.wokenSession = this.session;
        if (!isCalledOff && Date.parse(at) > requestedAt) runner.feed({ kind: 'wake', reason, delayMs });
      },
    });
  }

  /** Takes a request from the agent's tool or the command, and says what will happen. */
  private async ask({ preserve, resume = true, clear = false }: CompactInput): Promise<string> {
    const { invocation, hooksOffBy, settings, live, log } = this.run;
    const [obstacle] = [
      invocation.print && 'under -p',
      hooksOffBy && `with hooks off (${hooksOffBy})`,
      !live.driver && 'in this run, where claude-safe has no way to enter /compact',
    ].filter(Boolean);
    const hint = 'Checkpoints and automatic compaction still work.';
    if (obstacle) throw new SafeError('UNAVAILABLE', `Compaction on request is unavailable ${obstacle}.`, { hint });
    if (!clear && (await isCompactionOff(invocation)))
      throw new SafeError('UNAVAILABLE', 'Compaction is unavailable because DISABLE_COMPACT is set.');
    await live.refresh();
    const { isTurnRunning, isCalledOff, wasSentBack } = live.state;
    if (isTurnRunning && wasSentBack) throw new SafeError('UNAVAILABLE', HELD_BY_HOOK, { hint });
    // Between turns, only the user can be asking.
    const whyNoTurn = !settings.autoResume
      ? 'auto-resume is off'
      : isTurnRunning && isCalledOff && 'the user has interrupted the work';
    const willResume = resume && !whyNoTurn;
    this.runner.ask({ preserve, resume: willResume, clear }, isTurnRunning);
    log.info({ phase: this.runner.state.phase.name, clear, willResume }, 'a compaction was requested');
    const then = willResume
      ? 'A new turn then starts with the brief.'
      : `No turn starts afterwards${resume ? ` (${whyNoTurn})` : ''}.`;
    return `The context will be ${clear ? 'cleared' : 'compacted'} ${isTurnRunning ? 'when this turn ends' : 'now'}. ${then}`;
  }

  private async attempt(input: Submission, signal: AbortSignal): Promise<'done' | 'busy'> {
    const { live } = this.run;
    // Only the transcript shows that a turn was ended by a refused permission, which withdraws the order.
    if (!live.state.isTurnRunning) await this.session?.transcript.settle();
    if (signal.aborted || live.state.isTurnRunning) return 'busy';
    return (await live.driver?.attempt(input, signal)) ?? 'busy';
  }

  private onStep({ entries }: Step): void {
    const { runner } = this;
    for (const entry of entries) {
      if (entry.kind === 'tool-call' && !entry.tool.startsWith(OWN_TOOL_PREFIX)) runner.feed({ kind: 'work' });
      // Claude Code can turn our /compact down before any compaction has begun, as when there is too little to summarise.
      const { phase } = runner.state;
      if (entry.kind === 'compaction-error' && phase.name === 'resetting' && !phase.hasBegun) this.fail(entry);
    }
  }

  private fail({
    error: fullError = '',
    isErrorTheSummary = false,
  }: Pick<Compaction, 'error' | 'isErrorTheSummary'>): void {
    const { messages, live } = this.run;
    const error = shorten(oneLine(fullError), 300);
    if (this.runner.state.phase.name !== 'resuming') {
      const outcome = isErrorTheSummary
        ? 'The error was taken for the summary, so earlier turns are out of the context; the recall tool still finds them.'
        : 'The conversation is unchanged.';
      live.outbox.tell(`The compaction failed (${error}). ${outcome}`);
      void messages.guard(PROTECTS, () => this.tellOfFailure(error, isErrorTheSummary));
    }
    this.runner.feed({ kind: 'failed', error });
  }

  private async tellOfFailure(error: string, isErrorTheSummary: boolean): Promise<void> {
    if (!this.session) return;
    const { id, folder } = this.session;
    const snapshot = (await readIndex(folder)).snapshots.findLast(({ reason }) => reason === 'pre-compact');
    const restore = `claude-safe restore ${id}`;
    const cure = /image/i.test(error) ? ' --repair' : isTooLong(error) ? ' --from-brief' : '';
    const advice = isErrorTheSummary
      ? `Claude Code took the error for the summary. To go back, exit and run: ${restore}${snapshot ? ` --snapshot ${snapshot.id}` : ''}${cure}`
      : `The history is intact. If it keeps failing, exit and run: ${restore}${cure || ' --from-brief'}`;
    this.run.messages.tell(`Compaction failed (${error}). ${advice}`, { alsoAtExit: true });
  }
}
