import { entriesOf } from './entries.ts';
import type { TranscriptRecord } from './records.ts';
import { parseRecord } from './records.ts';
import type { AgentFact } from './subagent-facts.ts';
import { agentFactsOf } from './subagent-facts.ts';
import type { Work } from './subagent-work.ts';
import { WorkReader } from './subagent-work.ts';

type OnFact = (fact: AgentFact, at: string | undefined) => unknown;

/** Reads one subagent's transcript. What it says of nested subagents goes to `onFact`. */
export async function readSubagent(lines: AsyncIterable<Buffer>, onFact: OnFact): Promise<Work> {
  const reader = new WorkReader();
  for await (const line of lines) {
    const record = parseRecord(line);
    if (!record) continue;
    reader.add(record);
    noteFacts(record, onFact);
  }
  return reader.result();
}

/** Reads a whole main transcript. Returns the subagents that version 1.0 kept inside it. */
export async function readParent(lines: AsyncIterable<Buffer>, onFact: OnFact): Promise<Map<string, Work>> {
  const readers = new Map<string, WorkReader>();
  const agentOfRecord = new Map<string, string>();
  for await (const line of lines) {
    const record = parseRecord(line);
    if (!record) continue;
    if (!record.isSidechain) {
      noteFacts(record, onFact);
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

function noteFacts(record: TranscriptRecord, onFact: OnFact): void {
  for (const fact of agentFactsOf(record, entriesOf(record))) onFact(fact, record.timestamp);
}
