import type { Conversation, WalkedStep, WalkOptions } from '../claude/transcript/conversation.ts';
import type { JournalEntry } from '../store/journal.ts';
import { readJournal } from '../store/journal.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { compareText } from '../system/text/plain.ts';
import type { TextSource } from '../transcripts/sources.ts';
import { sourcesOf, walkSource } from '../transcripts/sources.ts';

export type PartStep = WalkedStep & { folder: SessionFolder };
export type PartSteps = AsyncIterable<PartStep> | PartStep[];

/** The main transcript of a piece of work, oldest first. What a move has copied comes once. `latest` is the last part's tree. */
export async function* walkWork(
  parts: SessionFolder[],
  latest: Conversation,
  options?: WalkOptions,
): AsyncGenerator<PartStep> {
  const seen = new Set<string>();
  for (const folder of parts) {
    const [main] = await sourcesOf(folder, { onlyTranscripts: true });
    const conversation = folder === parts.at(-1) ? latest : undefined;
    for await (const step of main ? walkSource(folder, { ...main, conversation }, options) : []) {
      if (seen.has(step.id)) continue;
      if (parts.length > 1) seen.add(step.id);
      yield Object.assign(step, { folder });
    }
  }
}

export type Subagent = { folder: SessionFolder; source: TextSource };

/** By their ids. Of one that went along with a move or a clear, the latest copy. */
export async function subagentsOf(parts: SessionFolder[]): Promise<Map<string, Subagent>> {
  const found = new Map<string, Subagent>();
  for (const folder of parts)
    for (const source of await sourcesOf(folder, { onlyTranscripts: true }))
      if (source.agentId) found.set(source.agentId, { folder, source });
  return found;
}

export async function journalOf(parts: SessionFolder[]): Promise<JournalEntry[]> {
  return (await Promise.all(parts.map((folder) => readJournal(folder)))).flat().sort((a, b) => compareText(a.at, b.at));
}
