import { explain } from '../../system/errors.ts';
import { isObject } from '../../system/fs/json-file.ts';
import { readLines } from '../../system/fs/lines.ts';
import { abridge } from './abridge.ts';
import type { Entry } from './entries.ts';
import { entriesOf } from './entries.ts';
import { recordIn } from './record-fields.ts';
import type { TranscriptRecord } from './records.ts';
import { hasContent, isBoundary, isMessage, isRequestLog, parseLine, parseRecord } from './records.ts';
import type { Remainder } from './remainder.ts';
import { remainderOf } from './remainder.ts';
import type { AgentFact } from './subagent-facts.ts';
import { agentFactsOf } from './subagent-facts.ts';

export { isRequestLog };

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
  /** Whose it is, where a subagent's record says so. */
  agentId?: string;
  isMessage: boolean;
  hasContent: boolean;
  entries: Entry[];
  subagents: AgentFact[];
};

/** `remainder` accounts for all of the line that `entries` do not hold. */
export type WholeStep = Step & { remainder: Remainder[] };

/** Undefined for a line that tells nothing, such as a torn one. Strings of over a megabyte are cut. */
export function readStep(line: Buffer): Step | undefined {
  const record = isRequestLog(line) ? undefined : parseRecord(abridge(line));
  return record && stepOf(record);
}

/** For showing or searching a line: nothing is cut or passed over, and a line that cannot be read is marked so. */
export function readWholeStep(line: Buffer): WholeStep {
  const only = (part: Remainder): WholeStep => ({ ...stepOf({ type: 'unreadable' }), remainder: [part] });
  if (isRequestLog(line)) return only('is a copy of a raw request');
  const label = 'A record that could not be read';
  try {
    const json = parseLine(line);
    const record = recordIn(json);
    if (!record || !isObject(json)) {
      const text = line.toString().trim();
      return only(text ? { kind: 'other', label, text } : 'holds no text');
    }
    const step = stepOf(record);
    return Object.assign(step, { remainder: remainderOf(json, record, step.entries) });
  } catch (error) {
    return only({ kind: 'other', label, text: `${explain(error)} It starts: ${line.toString('utf8', 0, 200)}` });
  }
}

function stepOf(record: TranscriptRecord): Step {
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
    agentId: record.agentId,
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
