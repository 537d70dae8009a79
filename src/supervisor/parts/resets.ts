import type { Entry } from '../../claude/entries.ts';
import type { HookEvent } from '../../claude/events.ts';
import { type HookReply, OWN_TOOL_PREFIX } from '../../claude/hook-config.ts';
import { Conductor } from '../../compaction/conductor.ts';
import type { ResetRequest } from '../../compaction/cycle.ts';
import type { Driver } from '../../compaction/driver.ts';
import { InputBox } from '../../compaction/input-box.ts';
import type { ModuleDriver } from '../../compaction/module-driver.ts';
import type { CompactInput } from '../../compaction/request.ts';
import { createTypingDriver } from '../../compaction/typing-driver.ts';
import { readCheckpoint } from '../../handoff/checkpoint.ts';
import { isFinished } from '../../handoff/checkpoint-input.ts';
import { SafeError } from '../../system/errors.ts';
import { oneLine, shorten } from '../../system/text.ts';
import { createKeyDecoder } from '../../terminal/keys.ts';
import { readIndex } from '../../transcripts/index-file.ts';
import type { Part, Run, Session } from '../run.ts';

/** Feeds the compaction cycle with what hooks, keys and the transcript show, and reports compactions that fail. */
export class ResetsPart implements Part {
  readonly protects = 'compaction on request';
  private readonly conductor: Conductor;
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
    const typing = keyboard && createTypingDriver(keyboard, () => this.box.isFree && !this.conductor.state.isBusy);
    // Typing needs the hook after each tool call, which a run that relies on the module does not have.
    this.driver = () => (module.hasAsked ? module : run.moduleReportsTools ? undefined : typing);
    this.conductor = new Conductor({
      driver: this.driver,
      tellAgent: (text) => run.messages.tellAgent(text),
      tellUser: (text) => run.messages.tell(text),
      onFailure: (error) => this.fail(error),
    });
    const decode = createKeyDecoder();
    keyboard?.onKeys((bytes) => {
      for (const key of decode(bytes)) {
        const hasSent = this.box.press(key);
        if (key === 'escape' || key === 'interrupt') this.conductor.feed({ kind: 'user-cancel' });
        else if (hasSent) this.conductor.feed({ kind: 'user-sent' });
      }
    });
  }

  /** The agent's request, while it is being carried out. */
  get request(): ResetRequest | undefined {
    return this.conductor.request;
  }

  get isBusy(): boolean {
    return this.conductor.state.isBusy;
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
    this.conductor.ask({ preserve, resume: willResume, clear });
    const then = willResume
      ? 'A new turn then starts with the brief.'
      : `No turn starts afterwards${resume ? ' (auto-resume is off)' : ''}.`;
    return `The context will be ${clear ? 'cleared' : 'compacted'} ${when}. ${then}`;
  }

  async enter(session: Session): Promise<void> {
    this.session = session;
  }

  async hear(event: HookEvent, session: Session): Promise<HookReply | undefined> {
    const { conductor, box } = this;
    switch (event.kind) {
      case 'prompt':
        this.isCompacting = false;
        if (event.byUser) box.confirm();
        conductor.feed({ kind: event.byUser ? 'user-prompt' : 'turn-start' });
        return;
      case 'turn-end':
        if (event.error && this.isCompacting) this.fail(event.error);
        this.isCompacting = false;
        conductor.feed({ kind: 'turn-end' });
        return;
      case 'session-end':
        if (event.isClear && this.request?.clear) conductor.feed({ kind: 'reset-begun' });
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
        conductor.feed({ kind: event.source === 'clear' ? 'cleared' : 'session-changed' });
        return;
      default:
        return;
    }
  }

  /** Only a summary in the main transcript counts: a subagent's compaction fires the very same hooks. */
  read(entries: Entry[], { isNew }: { isNew: boolean }): void {
    for (const entry of isNew ? entries : []) {
      if (entry.kind === 'compaction-error' && (this.isCompacting || this.conductor.state.phase.name === 'resetting'))
        this.fail(entry.error);
      if (entry.kind === 'tool-call' && !entry.tool.startsWith(OWN_TOOL_PREFIX)) this.conductor.feed({ kind: 'work' });
      // Old versions fire no hook when an error ends the turn.
      if (entry.kind === 'reply' && entry.isApiError) this.conductor.feed({ kind: 'turn-end' });
      if (entry.kind !== 'summary') continue;
      if (entry.error) this.fail(entry.error, { tookErrorAsSummary: true });
      else this.conductor.feed({ kind: 'compacted', resumesAfterUser: this.resumesAfterUser });
      this.isCompacting = false;
    }
  }

  async leave(_session: Session, isLast: boolean): Promise<void> {
    if (isLast) this.conductor.feed({ kind: 'session-changed' });
  }

  private async beforeCompaction(trigger: 'manual' | 'auto', { folder, transcript }: Session): Promise<HookReply> {
    const { autoResume, resume } = this.run.settings;
    this.isCompacting = true;
    if (trigger === 'manual') {
      this.box.confirm();
      this.conductor.feed({ kind: 'reset-begun' });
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
    if (this.conductor.state.phase.name !== 'resuming') {
      const outcome = tookErrorAsSummary
        ? 'The error was taken for the summary, so earlier turns are out of the context; the recall tool still finds them.'
        : 'The conversation is unchanged.';
      messages.tellAgent(`The compaction failed (${error}). ${outcome}`);
      void messages.guard(this.protects, () => this.tellOfFailure(error, tookErrorAsSummary));
    }
    this.isCompacting = false;
    this.conductor.feed({ kind: 'failed', error });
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
