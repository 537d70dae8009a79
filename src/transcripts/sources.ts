import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { WalkedStep, WalkOptions } from '../claude/transcript/conversation.ts';
import { Conversation } from '../claude/transcript/conversation.ts';
import { findTranscript } from '../claude/transcript/files.ts';
import { joinAsTheyStand } from '../claude/transcript/join.ts';
import { agentIdOf, holdsConversation } from '../claude/transcript/side-files.ts';
import { wholeHistory } from '../store/history.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { TranscriptReader } from '../store/transcript-reader.ts';
import { ifExists } from '../system/errors.ts';

/** One transcript or plain file of a session. A transcript's `name` goes before its speakers, and is empty for the main one. */
export type TextSource = {
  name: string;
  paths: string[];
  isTranscript: boolean;
  agentId?: string;
  /** Set by a caller that has read the transcript's tree already, which saves a pass over the file. */
  conversation?: Conversation;
};

/** Every file that holds text of a session, with the main transcript first. */
export async function sourcesOf(
  folder: SessionFolder,
  { onlyTranscripts = false }: { onlyTranscripts?: boolean } = {},
): Promise<TextSource[]> {
  const { main, side } = await wholeHistory(folder, (await findTranscript(folder.sessionId))?.path);
  const sources: TextSource[] = [{ name: '', paths: main, isTranscript: true }];
  for (const [name, paths] of side) {
    const agentId = agentIdOf(name);
    if (agentId) sources.push({ name: `subagent ${agentId}: `, paths, isTranscript: true, agentId });
    else if (holdsConversation(name))
      sources.push({ name, paths: onlyTranscripts ? paths.slice(-1) : paths, isTranscript: false });
  }
  for (const name of onlyTranscripts ? [] : ((await ifExists(readdir(folder.path))) ?? [])) {
    if (/^(task-.*|current-task)\.md$/.test(name))
      sources.push({ name, paths: [join(folder.path, name)], isTranscript: false });
  }
  return sources;
}

export function walkSource(
  folder: SessionFolder,
  source: TextSource,
  options: WalkOptions = {},
): AsyncGenerator<WalkedStep> {
  return source.conversation?.walk(joinAsTheyStand(source.paths), options) ?? loadAndWalk(folder, source, options);
}

async function* loadAndWalk(
  folder: SessionFolder,
  { name, paths }: TextSource,
  options: WalkOptions,
): AsyncGenerator<WalkedStep> {
  const lines = joinAsTheyStand(paths);
  // Most sessions have no wanted line, and then their trees need not be loaded.
  let first = await lines.next();
  while (!first.done && options.wants?.(first.value) === false) first = await lines.next();
  if (first.done) return;
  const conversation = name ? new Conversation() : await TranscriptReader.upToDate(folder);
  async function* rest(line: Buffer): AsyncGenerator<Buffer> {
    try {
      yield line;
      yield* lines;
    } finally {
      await lines.return(undefined);
    }
  }
  yield* conversation.walk(rest(Buffer.from(first.value)), options);
}
