import { estimateCompactsAt } from '../claude/cli/environment.ts';
import type { Events } from '../feature/events.ts';
import type { Run } from '../feature/run.ts';
import { statIfExists } from '../system/fs/stamp.ts';
import { Reminders } from './reminders.ts';

/** A longer silence within a turn is a dialog left open, not work. */
const LONGEST_GAP_MS = 10 * 60_000;

/** Measures the work since the last checkpoint, and passes each reminder on to the agent. */
export class CheckpointReminders {
  private hasSubagents = false;
  private reminders: Reminders;
  private checkpointAt: number | undefined;
  /** As the module last reported it. */
  private compactsAt: number | undefined;
  /** Undefined between turns. */
  private lastWorkAt: number | undefined;

  constructor(private readonly run: Run) {
    this.reminders = new Reminders(run.settings);
    run.events.on('reminders', {
      entered: () => {
        this.reminders = new Reminders(run.settings);
      },
      subagents: ({ running }) => {
        this.hasSubagents = running.length > 0;
      },
      answer: (hook) => this.answer(hook),
    });
  }

  private async answer({ event, session: { folder, transcript }, reply }: Events['answer']): Promise<void> {
    const { reminders } = this;
    if (event.kind === 'session-start') reminders.noteReset();
    if (event.kind !== 'tool-end' && event.kind !== 'prompt' && event.kind !== 'turn-end') return;
    const now = Date.now();
    if (event.kind !== 'prompt') reminders.noteWork(Math.min(now - (this.lastWorkAt ?? now), LONGEST_GAP_MS));
    this.lastWorkAt = event.kind === 'turn-end' ? undefined : now;
    // The tool and the command both write this file, from processes of their own.
    const checkpointAt = statIfExists(folder.checkpoint)?.mtimeMs;
    if (checkpointAt !== this.checkpointAt) reminders.noteCheckpoint();
    this.checkpointAt = checkpointAt;
    if (event.kind === 'tool-end')
      for (const fact of event.facts) if (fact.kind === 'file-changed') reminders.noteFile(fact.path);

    // Old versions do not say whose tool call it was, and a reminder must not go to a subagent.
    const mayBeSubagent = event.agentId || (event.kind === 'tool-end' && !event.context && this.hasSubagents);
    if (event.kind === 'turn-end' || mayBeSubagent || !this.run.keepsHistory) return;
    // Only the module knows the limits of the models that it comes with, and it reports them with each tool call.
    const canMeasure = event.context || this.compactsAt || !this.run.moduleReportsTools;
    if (!event.context) await transcript.catchUp(100);
    const { contextTokens } = transcript;
    this.compactsAt = event.context?.compactsAt ?? this.compactsAt;
    if (canMeasure)
      reminders.noteContext(
        event.context?.tokens ?? contextTokens,
        this.compactsAt ?? estimateCompactsAt(contextTokens),
      );
    const reminder = reminders.take();
    if (reminder) reply.context.push(`claude-safe: ${reminder}`);
  }
}
