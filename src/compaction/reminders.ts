import type { Settings } from '../settings/schema.ts';
import { count, formatDuration } from '../system/text/format.ts';

type Thresholds = Pick<Settings, 'remindAtContextPercent' | 'remindAfterFiles' | 'remindAfterMinutes'>;

/** Decides when to remind the agent to checkpoint. Each reminder is given once, until what it measures starts again. */
export class Reminders {
  private readonly given = new Set<keyof Thresholds>();
  private readonly files = new Set<string>();
  private workedMs = 0;
  private contextPercent = 0;

  constructor(private readonly thresholds: Thresholds) {}

  noteFile(path: string): void {
    this.files.add(path);
  }

  noteWork(ms: number): void {
    this.workedMs += ms;
  }

  noteContext(tokens: number, compactsAt: number): void {
    this.contextPercent = Math.min(100, Math.floor((100 * tokens) / compactsAt));
  }

  noteCheckpoint(): void {
    this.files.clear();
    this.workedMs = 0;
    this.given.delete('remindAfterFiles');
    this.given.delete('remindAfterMinutes');
  }

  noteReset(): void {
    this.contextPercent = 0;
    this.given.delete('remindAtContextPercent');
  }

  take(): string | undefined {
    const measures: [keyof Thresholds, number, string][] = [
      [
        'remindAtContextPercent',
        this.contextPercent,
        `The context is ${this.contextPercent}% of the way to automatic compaction.`,
      ],
      ['remindAfterFiles', this.files.size, `${count(this.files.size, 'file')} changed with no checkpoint since.`],
      [
        'remindAfterMinutes',
        this.workedMs / 60_000,
        `${formatDuration(this.workedMs)} of work have passed with no checkpoint.`,
      ],
    ];
    const due = measures.filter(
      ([name, value]) => this.thresholds[name] > 0 && value >= this.thresholds[name] && !this.given.has(name),
    );
    for (const [name] of due) this.given.add(name);
    return due.length > 0
      ? `${due.map(([, , text]) => text).join(' ')} The checkpoint tool saves the next action across a compaction.`
      : undefined;
  }
}
