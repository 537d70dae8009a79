import { statSync } from 'node:fs';
import { estimateCompactsAt } from '../../claude/cli/environment.ts';
import type { HookReply } from '../../claude/hooks/config.ts';
import type { HookEvent } from '../../claude/hooks/events.ts';
import { Reminders } from '../../compaction/reminders.ts';
import { ifExistsSync } from '../../system/errors.ts';
import type { Part, Run, Session } from '../run.ts';
import type { ReportsPart } from './reports.ts';

/** A longer silence within a turn is a dialog left open, not work. */
const LONGEST_GAP_MS = 10 * 60_000;

export class RemindersPart implements Part {
  readonly protects = 'reminders';
  private reminders: Reminders;
  private checkpointAt: number | undefined;
  /** As the module last reported it. */
  private compactsAt: number | undefined;
  /** Undefined between turns. */
  private lastWorkAt: number | undefined;

  constructor(
    private readonly run: Run,
    private readonly reports: ReportsPart,
  ) {
    this.reminders = new Reminders(run.settings);
  }

  async enter(): Promise<void> {
    this.reminders = new Reminders(this.run.settings);
  }

  async onHook(event: HookEvent, { folder, transcript }: Session): Promise<HookReply | undefined> {
    const { reminders } = this;
    if (event.kind === 'session-start') reminders.noteReset();
    if (event.kind !== 'tool-end' && event.kind !== 'prompt' && event.kind !== 'turn-end') return;
    const now = Date.now();
    if (event.kind !== 'prompt') reminders.noteWork(Math.min(now - (this.lastWorkAt ?? now), LONGEST_GAP_MS));
    this.lastWorkAt = event.kind === 'turn-end' ? undefined : now;
    // The tool and the command both write this file, from processes of their own.
    const checkpointAt = ifExistsSync(() => statSync(folder.checkpoint, { throwIfNoEntry: false }))?.mtimeMs;
    if (checkpointAt !== this.checkpointAt) reminders.noteCheckpoint();
    this.checkpointAt = checkpointAt;
    if (event.kind === 'tool-end')
      for (const fact of event.facts) if (fact.kind === 'file-changed') reminders.noteFile(fact.path);

    // Old versions do not say whose tool call it was, and a reminder must not go to a subagent.
    const mayBeSubagent =
      event.agentId || (event.kind === 'tool-end' && !event.context && this.reports.hasRunningAgents);
    if (event.kind === 'turn-end' || mayBeSubagent || !this.run.invocation.persistsSession) return;
    // Only the module knows the limits of the models that it comes with, and it reports them with each tool call.
    const canMeasure = event.context || this.compactsAt || !this.run.moduleReportsTools;
    if (!event.context) await transcript.catchUp(100);
    const { contextTokens } = transcript.digest;
    this.compactsAt = event.context?.compactsAt ?? this.compactsAt;
    if (canMeasure)
      reminders.noteContext(
        event.context?.tokens ?? contextTokens,
        this.compactsAt ?? estimateCompactsAt(contextTokens),
      );
    const reminder = reminders.take();
    return reminder ? { context: `claude-safe: ${reminder}` } : undefined;
  }
}
