import { oneLine, shorten } from '../../system/text/plain.ts';
import { entriesOf } from './entries.ts';
import { isMessage, type TranscriptRecord, textOf } from './records.ts';
import { type AgentStatus, handbackOf } from './subagent-facts.ts';

const CALL_LIMIT = 300;
const RESULT_LIMIT = 2000;

/** What one subagent's own transcript shows. */
export type Work = {
  prompt?: string;
  /** One for each time that it finished, verbatim. */
  reports: string[];
  /** What it has done since its last report, as Markdown. */
  steps: string[];
  /** `answered`: it ends on text, but the record does not say that the turn was over. */
  ending?: Exclude<AgentStatus, 'running'> | 'answered';
  tokens?: number;
  startedAt?: string;
  lastAt?: string;
};

/** Folds a subagent's records, in order, into its work. */
export class WorkReader {
  private readonly work: Work = { reports: [], steps: [] };
  /** The text of the latest reply, while no tool call has followed it. */
  private answer: { messageId: string | undefined; texts: string[] } | undefined;
  private handback: string | undefined;

  add(record: TranscriptRecord): void {
    if (!isMessage(record)) return;
    const { work } = this;
    work.startedAt ??= record.timestamp;
    work.lastAt = record.timestamp ?? work.lastAt;
    if (record.type === 'user') work.prompt ??= textOf(record.message?.content);
    const entries = entriesOf(record);
    const isNewTurn =
      record.type === 'user' && !record.isCompactSummary && !entries.some(({ kind }) => kind === 'tool-result');
    // The first prompt, which has no parent, is sometimes written after a quick reply to it.
    if (isNewTurn && record.parentUuid && !entries.some(({ kind }) => kind === 'interruption')) this.closeTurn();
    this.handback = handbackOf(record) ?? this.handback;

    for (const entry of entries) {
      if (entry.kind === 'usage') work.tokens = entry.contextTokens;
      else if (entry.kind === 'interruption') work.ending = 'killed';
      else if (entry.kind === 'tool-result') work.steps.push(quote(shorten(entry.text, RESULT_LIMIT)));
      else if (entry.kind === 'reply' || entry.kind === 'api-error')
        this.addReply(record, entry.text, entry.kind === 'api-error');
      else if (entry.kind === 'tool-call') {
        work.steps.push(
          `**${oneLine(entry.tool)}** ${shorten(oneLine(JSON.stringify(entry.input ?? {})), CALL_LIMIT)}`,
        );
        work.ending = undefined;
        this.answer = undefined;
      }
    }
  }

  result(): Work {
    const { work } = this;
    const report = this.currentReport();
    if (report === undefined) return work;
    return {
      ...work,
      reports: [...work.reports, report],
      ending: this.handback === undefined ? work.ending : 'completed',
    };
  }

  private addReply({ message }: TranscriptRecord, text: string, isApiError: boolean): void {
    const { work } = this;
    work.steps.push(text);
    if (isApiError) {
      work.ending = 'failed';
      return;
    }
    // One reply is stored as a record for each of its blocks.
    if (!this.answer || this.answer.messageId !== message?.id) this.answer = { messageId: message?.id, texts: [] };
    this.answer.texts.push(text);
    if (message?.stop_reason === 'tool_use') work.ending = undefined;
    else work.ending = message?.stop_reason === 'end_turn' ? 'completed' : 'answered';
  }

  private currentReport(): string | undefined {
    const hasAnswered = this.work.ending === 'completed' || this.work.ending === 'answered';
    return this.handback ?? (hasAnswered ? this.answer?.texts.join('\n') : undefined);
  }

  private closeTurn(): void {
    const report = this.currentReport();
    if (report !== undefined) Object.assign(this.work, { reports: [...this.work.reports, report], steps: [] });
    this.work.ending = undefined;
    this.answer = undefined;
    this.handback = undefined;
  }
}

function quote(text: string): string {
  return text.replace(/^/gm, '> ');
}
