import { type HookReply, OWN_TOOL_PREFIX } from '../../claude/hooks/config.ts';
import type { HookEvent } from '../../claude/hooks/events.ts';
import { InputBox } from '../../claude/screen/input-box.ts';
import type { Entry } from '../../claude/transcript/entries.ts';
import type { ResetRequest } from '../../compaction/cycle.ts';
import { CycleRunner } from '../../compaction/cycle-runner.ts';
import type { Driver } from '../../compaction/driver.ts';
import type { ModuleDriver } from '../../compaction/module-driver.ts';
import type { CompactInput } from '../../compaction/request.ts';
import { createTypingDriver } from '../../compaction/typing-driver.ts';
import { readCheckpoint } from '../../handoff/checkpoint.ts';
import { isFinished } from '../../handoff/checkpoint-input.ts';
import { readIndex } from '../../store/transcript-index.ts';
import { SafeError } from '../../system/errors.ts';
import { oneLine, shorten } from '../../system/text/plain.ts';
import { createKeyDecoder } from '../../terminal/keys.ts';
import type { Part, Run, Session } from '../run.ts';

/** Feeds the compaction cycle with what hooks, keys and the transcript show, and reports compactions that fail. */
export class ResetsPart implements Part {
  readonly protects = 'compaction on request';
  private readonly runner: CycleRunner;
  private readonly driver: () => Driver | undefined;
  private readonly box = new InputBox();
  private session: Session | undefined;
  /** From a PreCompact hook, or an order of ours, to the outcome. A failure has several witnesses but is told once. */
  private isCompacting = false;
  private resumesAfterUser = false;

  constructor(
    private readonly run: Run,
    module: ModuleDriver,
  ) {
    const { keyboard } = run.child;
    const typing = keyboard && createTypingDriver(keyboard, () => this.box.isFree && !this.runner.state.isBusy);
    // Typing needs the hook after each tool call, which a run that relies on the module does not have.
    this.driver = () => (module.hasAsked ? module : run.moduleReportsTools ? undefined : typing);
    this.runner = new CycleRunner({
      driver: this.driver,
      tellAgent: (text) => run.messages.tellAgent(text),
      tellUser: (text) => run.messages.tell(text),
      onFailure: (error) => this.fail(error),
    });
    const decode = createKeyDecoder();
    keyboard?.onKeys((bytes) => {
      for (const key of decode(bytes)) {
        const hasSent = this.box.press(key);
        if (key === 'escape' || key === 'interrupt') this.runner.feed({ kind: 'user-cancel' });
        else if (hasSent) this.runner.feed({ kind: 'user-sent' });
      }
    });
  }

  /** The agent's request, while it is being carried out. */
  get request(): ResetRequest | undefined {
    return this.runner.request;
  }

  get isBusy(): boolean {
    return this.runner.state.isBusy;
  }

  /** Takes a request from the agent's tool or the command, and says what will happen. */
  ask({ preserve, resume = true, clear = false }: CompactInput): string {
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
    const willResume = resume && settings.autoResume;
    const when = this.isBusy ? 'when this turn ends' : 'now';
    this.runner.ask({ preserve, resume: willResume, clear });
    const then = willResume
      ? 'A new turn then starts with the brief.'
      : `No turn starts afterwards${resume ? ' (auto-resume is off)' : ''}.`;
    return `The context will be ${clear ? 'cleared' : 'compacted'} ${when}. ${then}`;
  }

  async enter(session: Session): Promise<void> {
    this.session = session;
  }

  async onHook(event: HookEvent, session: Session): Promise<HookReply | undefined> {
    const { runner, box } = this;
    switch (event.kind) {
      case 'prompt':
        this.isCompacting = false;
        if (event.byUser) box.confirm();
        runner.feed({ kind: event.byUser ? 'user-prompt' : 'turn-start' });
        return;
      case 'turn-end':
        if (event.error && this.isCompacting) this.fail(event.error);
        this.isCompacting = false;
        runner.feed({ kind: 'turn-end' });
        return;
      case 'session-end':
        if (event.isClear && this.request?.clear) runner.feed({ kind: 'reset-begun' });
        return;
      case 'dialog':
        box.openDialog(event.tool);
        return;
      case 'tool-end':
        box.closeDialog(event.tool);
        return;
      case 'pre-compact':
        return this.beforeCompaction(event.trigger, session);
      case 'session-start':
        this.isCompacting = false;
        if (event.source === 'compact') return;
        box.confirm();
        runner.feed({ kind: event.source === 'clear' ? 'cleared' : 'session-changed' });
        return;
      default:
        return;
    }
  }

  /** Only a summary in the main transcript counts: a subagent's compaction fires the very same hooks. */
  read(entries: Entry[], { isNew }: { isNew: boolean }): void {
    for (const entry of isNew ? entries : []) {
      if (entry.kind === 'compaction-error' && (this.isCompacting || this.runner.state.phase.name === 'resetting'))
        this.fail(entry.error);
      if (entry.kind === 'tool-call' && !entry.tool.startsWith(OWN_TOOL_PREFIX)) this.runner.feed({ kind: 'work' });
      // Old versions fire no hook when an error ends the turn.
      if (entry.kind === 'reply' && entry.isApiError) this.runner.feed({ kind: 'turn-end' });
      if (entry.kind !== 'summary') continue;
      if (entry.error) this.fail(entry.error, { tookErrorAsSummary: true });
      else this.runner.feed({ kind: 'compacted', resumesAfterUser: this.resumesAfterUser });
      this.isCompacting = false;
    }
  }

  async leave(_session: Session, isLast: boolean): Promise<void> {
    if (isLast) this.runner.feed({ kind: 'session-changed' });
  }

  private async beforeCompaction(trigger: 'manual' | 'auto', { folder, transcript }: Session): Promise<HookReply> {
    const { autoResume, resume } = this.run.settings;
    this.isCompacting = true;
    if (trigger === 'manual') {
      this.box.confirm();
      this.runner.feed({ kind: 'reset-begun' });
    }
    const instructions = this.request?.preserve;
    this.resumesAfterUser = false;
    const checkpoint = await readCheckpoint(folder);
    const isUnfinished = transcript.digest.todos.length > 0 || (checkpoint !== undefined && !isFinished(checkpoint));
    this.resumesAfterUser = autoResume && (resume === 'always' || (resume === 'unfinished' && isUnfinished));
    return { instructions };
  }

  private fail(fullError: string, { tookErrorAsSummary = false } = {}): void {
    const { messages } = this.run;
    const error = shorten(oneLine(fullError), 300);
    if (this.runner.state.phase.name !== 'resuming') {
      const outcome = tookErrorAsSummary
        ? 'The error was taken for the summary, so earlier turns are out of the context; the recall tool still finds them.'
        : 'The conversation is unchanged.';
      messages.tellAgent(`The compaction failed (${error}). ${outcome}`);
      void messages.guard(this.protects, () => this.tellOfFailure(error, tookErrorAsSummary));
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
      ? `Claude Code took the error for the summary. To go back, exit and run: ${restore}${snapshot ? ` --snapshot ${snapshot.id}` : ''}${/image/i.test(error) ? ' --repair' : ''}`
      : `The history is intact. If it keeps failing, exit and run: ${restore} --repair`;
    this.run.messages.tell(`Compaction failed (${error}). ${advice}`, { alsoAtExit: true });
  }
}
