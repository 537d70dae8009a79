import type { Entry } from '../claude/transcript/entries.ts';
import { WAKE_UP } from '../claude/transcript/tool-facts.ts';
import type { Run } from '../feature/run.ts';
import type { Launch } from '../store/launches.ts';

/** Claude Code rounds the time of a wake-up, and may start its turn a little early. */
const EARLY_MS = 5000;

/**
 * Follows the wake-up that a self-paced /loop is sleeping until. Claude Code forgets it with its process, so after a
 * restart we start that turn ourselves when its time comes.
 */
export class WakeUp {
  pending: Launch['wakeUp'];
  /** Esc cancels a wake-up and leaves no trace, so Claude Code's last count of its scheduled jobs is one too high. */
  wasCancelled = false;
  private isOurs: boolean;
  private latestPrompt = '';

  constructor(private readonly run: Run) {
    this.pending = run.restart?.launch.wakeUp;
    this.isOurs = this.pending !== undefined;
    run.events.on('the scheduled wake-up', {
      step: ({ step, isNew }) => {
        for (const entry of isNew ? step.entries : []) this.note(entry);
      },
      turnStarted: () => {
        if (!this.isOurs && this.pending && Date.now() > this.pending.at - EARLY_MS) this.pending = undefined;
      },
      stopping: ({ error, waitsFor }) => {
        this.wasCancelled = false;
        if (!this.isOurs && !error && waitsFor.length === 0) this.pending = undefined;
      },
      calledOff: () => this.cancel(),
      userActed: ({ action }) => action === 'cancelled' && this.cancel(),
      left: ({ isLast }) => isLast || this.cancel(),
    });
  }

  async look(): Promise<void> {
    const { live, events } = this.run;
    const { pending } = this;
    if (!this.isOurs || !pending || Date.now() < pending.at || live.state.turn.phase !== 'idle') return;
    this.pending = undefined;
    live.outbox.tell(`Before the restart, you scheduled a wake-up for now with this prompt: ${pending.prompt}`);
    await events.emit('wake', { reason: 'wake-up', at: new Date().toISOString(), delayMs: 0 });
  }

  private note(entry: Entry): void {
    if (entry.kind === 'job-call') this.latestPrompt = entry.prompt;
    if ((entry.kind !== 'job-scheduled' && entry.kind !== 'job-deleted') || entry.id !== WAKE_UP) return;
    const at = entry.kind === 'job-scheduled' ? entry.until : undefined;
    this.pending = at === undefined ? undefined : { at, prompt: this.latestPrompt };
    this.isOurs = false;
  }

  private cancel(): void {
    this.wasCancelled ||= this.pending !== undefined && !this.isOurs;
    this.pending = undefined;
  }
}
