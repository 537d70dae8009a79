import type { Entry } from '../claude/transcript/entries.ts';
import { BRIEF_MARK } from './brief.ts';

/** A brief that has yet to reach the agent: one that was held back, or one that the transcript does not show. */
export class BriefDelivery {
  private owed: (() => Promise<string>) | undefined;
  private sent: { brief: string; canBeChecked: boolean } | undefined;

  reset(): void {
    this.owed = undefined;
    this.sent = undefined;
  }

  /** It goes with the next prompt or tool result. */
  owe(build: () => Promise<string>): void {
    this.owed = build;
  }

  /** It has been given to a hook, and is sent once more if the agent goes on without it. */
  expect(brief: string): void {
    this.sent = { brief, canBeChecked: false };
  }

  noteEntries(entries: Entry[]): void {
    for (const entry of entries) {
      const { sent } = this;
      if (!sent) return;
      // Versions that record no attachments give us nothing to check.
      if (entry.kind === 'attachment') sent.canBeChecked = true;
      if (entry.kind === 'attachment' && entry.hookContext.includes(BRIEF_MARK)) this.reset();
      if ((entry.kind === 'reply' || entry.kind === 'tool-call') && sent.canBeChecked) this.owe(async () => sent.brief);
    }
  }

  async takeDue(): Promise<string | undefined> {
    const { owed } = this;
    if (owed) this.reset();
    return owed?.();
  }
}
