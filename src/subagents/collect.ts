import { readFile } from 'node:fs/promises';
import { entriesOf } from '../claude/transcript/entries.ts';
import { parseRecord, type TranscriptRecord } from '../claude/transcript/records.ts';
import { agentIdOf, agentMetaNameOf } from '../claude/transcript/side-files.ts';
import { agentFactsOf, isInternalAgent, parseAgentMeta } from '../claude/transcript/subagent-facts.ts';
import { type Work, WorkReader } from '../claude/transcript/subagent-work.ts';
import { ifExists } from '../system/errors.ts';
import { compareText } from '../system/text/plain.ts';
import type { AgentInfo, AgentList } from './agent-list.ts';
import { composeReport, type Report } from './report.ts';

/** A session's side files by name, each with its versions, oldest first, and the way to read those as one. */
export type SideFiles = { versions: Map<string, string[]>; join(paths: string[]): AsyncIterable<Buffer> };

/** Reads a whole main transcript into `roster`. Returns the subagents that version 1.0 kept inside it. */
export async function readParent(lines: AsyncIterable<Buffer>, agentList: AgentList): Promise<Map<string, Work>> {
  const readers = new Map<string, WorkReader>();
  const agentOfRecord = new Map<string, string>();
  for await (const line of lines) {
    const record = parseRecord(line);
    if (!record) continue;
    if (!record.isSidechain) {
      noteFacts(record, agentList);
      continue;
    }
    // Parallel subagents interleave, and only their chains of parents keep them apart.
    const agentId =
      record.agentId ?? agentOfRecord.get(record.parentUuid ?? '') ?? record.uuid?.slice(0, 8) ?? 'unknown';
    if (record.uuid) agentOfRecord.set(record.uuid, agentId);
    const reader = readers.get(agentId) ?? new WorkReader();
    readers.set(agentId, reader);
    reader.add(record);
  }
  return new Map([...readers].map(([agentId, reader]) => [agentId, reader.result()]));
}

/** Reads the subagents' own transcripts. What they say of nested subagents goes into `roster`. */
export async function readAgents(
  side: SideFiles,
  agentList: AgentList,
  isWanted: (agentId: string) => boolean = () => true,
): Promise<Map<string, Work>> {
  const works = new Map<string, Work>();
  for (const [name, paths] of side.versions) {
    const agentId = agentIdOf(name);
    if (!agentId || !isWanted(agentId)) continue;
    const reader = new WorkReader();
    for await (const line of side.join(paths)) {
      const record = parseRecord(line);
      if (!record) continue;
      reader.add(record);
      noteFacts(record, agentList);
    }
    const metaPath = side.versions.get(agentMetaNameOf(name))?.at(-1);
    const meta = metaPath && (await ifExists(readFile(metaPath, 'utf8')));
    if (meta) agentList.add(parseAgentMeta(agentId, meta));
    works.set(agentId, reader.result());
  }
  return works;
}

/** A report for each of `works`, and for each subagent that only its parent's transcript tells of. */
export function composeReports(
  agentList: AgentList,
  works: Map<string, Work>,
  options: { liveSince: string | undefined; isWanted?(id: string): boolean },
): Report[] {
  for (const [agentId, work] of works) agentList.adopt(agentId, work.prompt);
  // A call that was refused left no subagent. One with no result may not have started yet, unless the run is over.
  const hadSubagent = ({ status }: AgentInfo): boolean =>
    status === 'completed' || (!status && options.liveSince === undefined);
  const told = agentList
    .all()
    .flatMap((info) => info.agentId ?? (hadSubagent(info) ? info.toolUseId : undefined) ?? []);
  return [...new Set([...told.filter((id) => options.isWanted?.(id) ?? true), ...works.keys()])]
    .filter((id) => !isInternalAgent(id, works.get(id)?.prompt))
    .map((id) => composeReport(id, agentList.get(id) ?? {}, works.get(id), options.liveSince))
    .sort((a, b) => compareText(a.startedAt, b.startedAt));
}

function noteFacts(record: TranscriptRecord, agentList: AgentList): void {
  for (const fact of agentFactsOf(record, entriesOf(record))) agentList.add(fact, record.timestamp);
}
