import type { HookEvent } from '../claude/hooks/events.ts';
import { OWN_TOOL_PREFIX } from '../claude/own-tools.ts';
import { InputBox } from '../claude/screen/input-box.ts';
import type { Driver } from '../claude/screen/typing.ts';
import { createTypingDriver } from '../claude/screen/typing.ts';
import { isTooLong } from '../claude/transcript/api-errors.ts';
import type { Step } from '../claude/transcript/steps.ts';
import type { Run, Session } from '../feature/run.ts';
import type { CompactInput } from '../protocol/messages.ts';
import type { Answers } from '../protocol/server.ts';
import { readIndex } from '../store/transcript-index.ts';
import { SafeError } from '../system/errors.ts';
import { oneLine, shorten } from '../system/text/plain.ts';
import { CycleRunner } from './cycle-runner.ts';
import { ModuleDriver } from './module-driver.ts';

const PROTECTS = 'compaction on request';

/** Feeds the compaction cycle with what hooks, keys and the transcript show, and reports compactions that fail. */
export class CompactionOnRequest {
  private readonly runner: CycleRunner;
  private readonly driver: () => Driver | undefined;
  private readonly box = new InputBox();
  private session: Session | undefined;
  /** From a PreCompact hook, or an order of ours, to the outcome. A failure shows in several ways but is told once. */
  private isCompacting = false;
  /** The transcript lags, so an interruption from before this time is old news. */
  private lastActedAt = '';
  private compactingSince = '';

  constructor(private readonly run: Run) {
    const {
      events,
      messages,
      settings,
      claude: { keyboard },
    } = run;
    const module = new ModuleDriver((error) => this.fail(error));
    const typing = keyboard && createTypingDriver(keyboard, () => this.box.isFree && !this.runner.state.isBusy);
    // Typing needs the hook after each tool call, which a run that relies on the module does not have.
    this.driver = () => (module.hasAsked ? module : run.moduleReportsTools ? undefined : typing);
    this.runner = new CycleRunner({
      driver: this.driver,
      tellAgent: (text) => messages.tellAgent(text),
      tellUser: (text) => messages.tell(text),
      onFailure: (error) => this.fail(error),
      onWaiting: () => run.log.debug({ isBoxFree: this.box.isFree }, 'an order waits'),
      onChange: () => {
        void events.emit('turn', { isRunning: this.runner.state.isBusy });
        void events.emit('reset', { request: this.runner.request });
      },
    });
    keyboard?.onKey((key) => {
      const hasSent = this.box.press(key);
      const { name } = this.runner.state.phase;
      if (key === 'escape' || key === 'interrupt') this.runner.feed({ kind: 'user-cancel' });
      else if (hasSent) this.runner.feed({ kind: 'user-sent' });
      if (name !== this.runner.state.phase.name) run.log.info({ phase: name }, 'an order was withdrawn');
    });
    messages.show = (line) => module.show(line);
    Object.assign(run.answers, {
      compact: (request) => this.ask(request),
      'module/order': async (_, { gone }) => ({ order: await module.nextOrder(gone) }),
      'module/outcome': (outcome) => {
        module.takeOutcome(outcome);
        return {};
      },
    } satisfies Answers);
    events.on(PROTECTS, {
      entered: ({ session }) => {
        this.session = session;
      },
      hook: ({ event }) => this.onHook(event),
      answer: ({ event, reply }) => {
        if (event.kind === 'pre-compact') reply.instructions = this.runner.request?.preserve;
      },
      // Not sooner, since a clear starts the next turn, which needs its brief.
      answered: ({ event }) => {
        if (event.kind === 'session-start' && event.source !== 'compact')
          this.runner.feed({ kind: event.source === 'clear' ? 'cleared' : 'session-changed' });
      },
      step: ({ step, isNew }) => isNew && this.onStep(step),
      assessed: ({ isUnfinished, isCalledOff }) => {
        const isWanted = settings.resume === 'always' || (settings.resume === 'unfinished' && isUnfinished);
        this.runner.feed({ kind: 'decided', resumes: settings.autoResume && isWanted && !isCalledOff });
        const { phase } = this.runner.state;
        run.log.info({ phase: phase.name, isUnfinished, isCalledOff }, 'after a compaction');
      },
      wake: ({ reason, at, delayMs }) => at > this.lastActedAt && this.runner.feed({ kind: 'wake', reason, delayMs }),
      compactionFailed: ({ error }) => this.isCompacting && this.fail(error),
      left: ({ isLast }) => isLast && this.runner.feed({ kind: 'session-changed' }),
    });
  }

  /** Takes a request from the agent's tool or the command, and says what will happen. */
  private ask({ preserve, resume = true, clear = false }: CompactInput): string {
    const { invocation, hooksOffBy, settings } = this.run;
    const [obstacle] = [
      invocation.print && 'under -p',
      hooksOffBy && `with hooks off (${hooksOffBy})`,
      !this.driver() && 'in this run, which has neither our module nor a pty to type into',
    ].filter(Boolean);
    if (obstacle)
      throw new SafeError('UNAVAILABLE', `Compaction on request is unavailable ${obstacle}.`, {
        hint: 'Checkpoints and automatic compaction still work.',
      });
    const { isBusy, isCalledOff } = this.runner.state;
    // Between turns, only the user can be asking.
    const hindrance = !settings.autoResume
      ? 'auto-resume is off'
      : isBusy && isCalledOff && 'the user has interrupted the work';
    const willResume = resume && !hindrance;
    this.lastActedAt = new Date().toISOString();
    this.runner.ask({ preserve, resume: willResume, clear });
    this.run.log.info({ phase: this.runner.state.phase.name, clear, willResume }, 'a compaction was requested');
    const then = willResume
      ? 'A new turn then starts with the brief.'
      : `No turn starts afterwards${resume ? ` (${hindrance})` : ''}.`;
    return `The context will be ${clear ? 'cleared' : 'compacted'} ${isBusy ? 'when this turn ends' : 'now'}. ${then}`;
  }

  private onHook(event: HookEvent): void {
    const { runner, box } = this;
    switch (event.kind) {
      case 'prompt':
        this.isCompacting = false;
        if (event.request !== undefined) {
          this.lastActedAt = new Date().toISOString();
          box.confirm();
        }
        runner.feed({ kind: event.request === undefined ? 'turn-start' : 'user-prompt' });
        return;
      case 'turn-end':
        // Each try at a summary fails under an agent's id, and the module may yet rescue it.
        if (event.agentId && (!this.isCompacting || this.run.moduleReportsTools)) return;
        if (event.error && this.isCompacting) this.fail(event.error);
        this.isCompacting = false;
        runner.feed({ kind: 'turn-end' });
        return;
      case 'session-end':
        if (event.isClear && runner.request?.clear) runner.feed({ kind: 'reset-begun' });
        return;
      case 'dialog':
        box.openDialog(event.tool);
        return;
      case 'tool-end':
        box.closeDialog(event.tool);
        return;
      case 'pre-compact':
        this.isCompacting = true;
        this.compactingSince = new Date().toISOString();
        if (event.trigger === 'auto') return;
        box.confirm();
        runner.feed({ kind: 'reset-begun' });
        return;
      case 'session-start':
        this.isCompacting = false;
        if (event.source !== 'compact') box.confirm();
    }
  }

  /** Only a summary in the main transcript counts: a subagent's compaction fires the very same hooks. */
  private onStep({ entries, at = '' }: Step): void {
    const { runner } = this;
    for (const entry of entries) {
      if (entry.kind === 'compaction-error' && (this.isCompacting || runner.state.phase.name === 'resetting'))
        this.fail(entry.error);
      if (entry.kind === 'tool-call' && !entry.tool.startsWith(OWN_TOOL_PREFIX)) runner.feed({ kind: 'work' });
      // A refused permission ends the turn with no hook, and with no key that we could tell from an approval.
      if (entry.kind === 'interruption' && at > this.lastActedAt) runner.feed({ kind: 'interrupted' });
      // Old versions fire no hook when an error ends the turn.
      if (entry.kind === 'api-error' && this.isCompacting && at >= this.compactingSince) this.fail(entry.text);
      if (entry.kind === 'api-error') runner.feed({ kind: 'turn-end' });
      if (entry.kind !== 'summary' || at < this.compactingSince) continue;
      if (entry.error) this.fail(entry.error, { tookErrorAsSummary: true });
      else runner.feed({ kind: 'compacted' });
      this.isCompacting = false;
    }
  }

  private fail(fullError: string, { tookErrorAsSummary = false } = {}): void {
    const { messages } = this.run;
    const error = shorten(oneLine(fullError), 300);
    if (this.runner.state.phase.name !== 'resuming') {
      const outcome = tookErrorAsSummary
        ? 'The error was taken for the summary, so earlier turns are out of the context; the recall tool still finds them.'
        : 'The conversation is unchanged.';
      messages.tellAgent(`The compaction failed (${error}). ${outcome}`);
      void messages.guard(PROTECTS, () => this.tellOfFailure(error, tookErrorAsSummary));
    }
    this.isCompacting = false;
    this.runner.feed({ kind: 'failed', error });
  }

  private async tellOfFailure(error: string, tookErrorAsSummary: boolean): Promise<void> {
    if (!this.session) return;
    const { id, folder } = this.session;
    const snapshot = (await readIndex(folder)).snapshots.findLast(({ reason }) => reason === 'pre-compact');
    const restore = `claude-safe restore ${id}`;
    const advice = tookErrorAsSummary
      ? `Claude Code took the error for the summary. To go back, exit and run: ${restore}${snapshot ? ` --snapshot ${snapshot.id}` : ''}${/image/i.test(error) ? ' --repair' : isTooLong(error) ? ' --from-brief' : ''}`
      : `The history is intact. If it keeps failing, exit and run: ${restore} ${/image/i.test(error) ? '--repair' : '--from-brief'}`;
    this.run.messages.tell(`Compaction failed (${error}). ${advice}`, { alsoAtExit: true });
  }
}
