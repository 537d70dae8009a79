import { entriesOf } from './entries.ts';
import type { TranscriptRecord } from './records.ts';
import { parseRecord } from './records.ts';
import type { AgentFact } from './subagent-facts.ts';
import { agentFactsOf } from './subagent-facts.ts';
import type { SubagentWork } from './subagent-work.ts';
import { WorkReader } from './subagent-work.ts';

type OnFact = (fact: AgentFact, at: string | undefined) => unknown;

/** Reads one subagent's transcript. What it says of nested subagents goes to `onFact`. */
export async function readSubagent(lines: AsyncIterable<Buffer>, onFact: OnFact): Promise<SubagentWork> {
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
export async function readParent(lines: AsyncIterable<Buffer>, onFact: OnFact): Promise<Map<string, SubagentWork>> {
  const readers = new Map<string, WorkReader>();
  const agents = new InlineAgents();
  for await (const line of lines) {
    const record = parseRecord(line);
    if (!record) continue;
    if (!record.isSidechain) {
      noteFacts(record, onFact);
      continue;
    }
    const agentId = agents.ownerOf(record.uuid ?? 'unknown', record.parentUuid, record.agentId);
    const reader = readers.get(agentId) ?? new WorkReader();
    readers.set(agentId, reader);
    reader.add(record);
  }
  return new Map([...readers].map(([agentId, reader]) => [agentId, reader.result()]));
}

/** Version 1.0 gives its subagents no ids. Parallel ones interleave, and only their chains of parents keep them apart. */
export class InlineAgents {
  private readonly owners = new Map<string, string>();

  /** The subagent that wrote a record, named after its first record unless it has a `statedId`. */
  ownerOf(id: string, parentId: string | null | undefined, statedId: string | undefined): string {
    const owner = statedId ?? this.owners.get(parentId ?? '') ?? id.slice(0, 8);
    this.owners.set(id, owner);
    return owner;
  }
}

function noteFacts(record: TranscriptRecord, onFact: OnFact): void {
  for (const fact of agentFactsOf(record, entriesOf(record))) onFact(fact, record.timestamp);
}
