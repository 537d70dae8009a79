import { readLines } from '../../system/fs/lines.ts';
import { abridge } from './abridge.ts';
import type { Entry } from './entries.ts';
import { entriesOf } from './entries.ts';
import type { TranscriptRecord } from './records.ts';
import { hasContent, isBoundary, isMessage, isRequestLog, parseRecord } from './records.ts';
import type { AgentFact } from './subagent-facts.ts';
import { agentFactsOf } from './subagent-facts.ts';

/** One line of a transcript, in our own terms. */
export type Step = {
  id: string | undefined;
  /** What it follows, best guess first: a compaction can name a record that was never written. Null starts afresh. */
  follows: string[] | null;
  /** The API message that it is a block of. */
  replyId: string | undefined;
  /** The model has ended its turn with this reply. Old releases do not always say. */
  isFinalReply: boolean;
  model: string | undefined;
  at: string | undefined;
  cwd: string | undefined;
  branch: string | undefined;
  /** The places in Claude Code's folder that it shows to be the session's. */
  owns: string[];
  /** Of the Claude Code that wrote it. */
  version: string | undefined;
  /** Written under -p or by an SDK, where the version says so. */
  isHeadless: boolean;
  /** A subagent's. */
  isAside: boolean;
  isMessage: boolean;
  hasContent: boolean;
  entries: Entry[];
  subagents: AgentFact[];
};

/** Undefined for a line that tells nothing, such as a torn one. Strings of over a megabyte are cut unless `whole`. */
export function readStep(line: Buffer, { whole = false } = {}): Step | undefined {
  const record = isRequestLog(line) ? undefined : parseRecord(whole ? line : abridge(line));
  if (!record) return undefined;
  const entries = entriesOf(record);
  return {
    id: record.parentUuid === undefined ? undefined : record.uuid,
    follows: predecessorsOf(record),
    replyId: record.type === 'assistant' ? record.message?.id : undefined,
    model: record.isApiErrorMessage || record.message?.model === '<synthetic>' ? undefined : record.message?.model,
    isFinalReply: record.message?.stop_reason === 'end_turn',
    at: record.timestamp,
    cwd: record.cwd,
    branch: record.gitBranch,
    owns: placesNamedBy(record),
    version: record.version,
    isHeadless: record.entrypoint?.startsWith('sdk-') ?? false,
    isAside: record.isSidechain ?? false,
    isMessage: isMessage(record),
    hasContent: hasContent(record),
    entries,
    subagents: agentFactsOf(record, entries),
  };
}

function placesNamedBy({ slug, teamName }: TranscriptRecord): string[] {
  const isName = (name: string | undefined): boolean => /^\w[\w.-]*$/.test(name ?? '');
  return [
    ...(isName(slug) ? [`plans/${slug}.md`] : []),
    ...(isName(teamName) ? [`teams/${teamName}`, `tasks/${teamName}`] : []),
  ];
}

function predecessorsOf(record: TranscriptRecord): string[] | null {
  if (!isBoundary(record)) return record.parentUuid ? [record.parentUuid] : null;
  const { messagesSummarized, preservedMessages } = record.compactMetadata ?? {};
  // "Summarize from here" links past the turns that it sums up, though the user has not taken them back.
  if (messagesSummarized !== undefined) return [];
  return [...(preservedMessages?.uuids ?? []), record.logicalParentUuid ?? []].flat().reverse();
}

/** The first message of a transcript, which says how its session began. */
export async function firstMessageIn(path: string): Promise<Step | undefined> {
  for await (const { bytes } of readLines(path)) {
    const step = readStep(bytes);
    if (step?.isMessage) return step;
  }
  return undefined;
}
