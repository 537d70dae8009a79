import { oneLine, shorten } from '../../system/text/plain.ts';
import type { Entry } from './entries.ts';
import { entriesOf } from './entries.ts';
import { isMessage, type TranscriptRecord, textOf } from './records.ts';
import { type AgentStatus, deliveryOf } from './subagent-facts.ts';

const CALL_LIMIT = 300;
const RESULT_LIMIT = 2000;

/** What one subagent's own transcript shows. */
export type SubagentWork = {
  prompt?: string;
  /** All that it delivered, by a tool or as the end of a turn, verbatim and in order. */
  reports: string[];
  /** What it has done since its last report, as Markdown. */
  steps: string[];
  /** `answered`: it ends on text, but the record does not say that the turn was over. */
  ending?: Exclude<AgentStatus, 'running'> | 'answered';
  tokens?: number;
  startedAt?: string;
  lastAt?: string;
  /** The run of the workflow that it is an agent of. */
  workflowRun?: string;
  /** Of a workflow: each agent's answer, as Markdown. */
  agents?: string[];
};

/** Folds a subagent's records, in order, into its work. */
export class WorkReader {
  private readonly work: SubagentWork = { reports: [], steps: [] };
  /** The text of the latest reply, while no tool call has followed it. */
  private answer: { messageId: string | undefined; texts: string[] } | undefined;
  /** It has reported through a tool after which its words go nowhere. */
  private hasHandedBack = false;
  private readonly deliveries = new Map<string, string>();
  private hasBegun = false;

  add(record: TranscriptRecord): void {
    // A message that reaches it in mid-run.
    if (record.attachment?.type === 'queued_command') this.closeTurn();
    if (!isMessage(record)) return;
    const { work } = this;
    work.startedAt ??= record.timestamp;
    work.lastAt = record.timestamp ?? work.lastAt;
    // A workflow's agent is first shown the user's request, and then its own task.
    if (record.type === 'user' && (work.prompt === undefined || (!this.hasBegun && !record.isMeta)))
      work.prompt = unframed(textOf(record.message?.content));
    this.hasBegun ||= record.type === 'assistant';
    const entries = entriesOf(record);
    const isNewTurn =
      record.type === 'user' && !record.isCompactSummary && !entries.some(({ kind }) => kind === 'tool-result');
    // The first prompt, which has no parent, is sometimes written after a quick reply to it.
    if (isNewTurn && record.parentUuid && !entries.some(({ kind }) => kind === 'interruption')) this.closeTurn();
    if (
      record.type === 'assistant' &&
      work.ending === 'completed' &&
      this.answer?.messageId !== record.message?.id &&
      !this.hasHandedBack
    )
      this.closeTurn();

    for (const entry of entries) {
      if (entry.kind === 'usage') work.tokens = entry.contextTokens;
      else if (entry.kind === 'interruption') work.ending = 'killed';
      else if (entry.kind === 'tool-result') this.addResult(entry);
      else if (entry.kind === 'reply' || entry.kind === 'api-error')
        this.addReply(record, entry.text, entry.kind === 'api-error');
      else if (entry.kind === 'tool-call') {
        work.steps.push(
          `**${oneLine(entry.tool)}** ${shorten(oneLine(JSON.stringify(entry.input ?? {})), CALL_LIMIT)}`,
        );
        work.ending = undefined;
        this.answer = undefined;
        const delivery = deliveryOf(entry.tool, entry.input);
        if (!delivery) continue;
        work.reports.push(delivery.text);
        this.deliveries.set(entry.toolUseId, delivery.text);
        this.hasHandedBack ||= delivery.isFinal;
      }
    }
  }

  result(): SubagentWork {
    const { work } = this;
    const report = this.currentReport();
    if (this.hasHandedBack) return { ...work, ending: 'completed' };
    return report === undefined ? work : { ...work, reports: [...work.reports, report] };
  }

  private addResult({ toolUseId, text, isError }: Extract<Entry, { kind: 'tool-result' }>): void {
    const { work } = this;
    work.steps.push(quote(shorten(text, RESULT_LIMIT)));
    const refused = isError ? this.deliveries.get(toolUseId) : undefined;
    if (refused === undefined || !work.reports.includes(refused)) return;
    work.reports.splice(work.reports.lastIndexOf(refused), 1);
    this.hasHandedBack = false;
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
    return hasAnswered && !this.hasHandedBack ? this.answer?.texts.join('\n') : undefined;
  }

  private closeTurn(): void {
    const report = this.currentReport();
    if (report !== undefined) this.work.reports.push(report);
    if (report !== undefined || this.hasHandedBack) this.work.steps = [];
    this.work.ending = undefined;
    this.answer = undefined;
    this.hasHandedBack = false;
  }
}

function quote(text: string): string {
  return text.replace(/^/gm, '> ');
}

/** A task without the frame that a team or a workflow puts around it. */
function unframed(prompt: string): string {
  const indented = /^\[Workflow [^\n]*\n( {2}.*)$/s.exec(prompt)?.[1];
  return (
    indented?.replace(/^ {2}/gm, '') ??
    /^<teammate-message[^>]*>\n(.*)\n<\/teammate-message>$/s.exec(prompt)?.[1] ??
    prompt
  );
}
