import type { Digest, Quote } from '../claude/transcript/digest.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { digestOfSession } from '../store/transcript-reader.ts';
import { workUpTo } from '../store/work.ts';

/** A clear that the agent asked for, or a move to the background, is no break in the work, so what came before counts. */
export async function withEarlierParts(folder: SessionFolder, digest: Digest): Promise<Digest> {
  let whole = digest;
  for (const earlier of (await workUpTo(folder)).parts.toReversed().slice(1)) {
    const before = await digestOfSession(earlier);
    whole = {
      ...whole,
      requests: joinQuotes(before.requests, whole.requests),
      said: joinQuotes(before.said, whole.said),
      lastReply: whole.lastReply ?? before.lastReply,
      commands: new Map([...before.commands, ...whole.commands]),
      changedFiles: [
        ...before.changedFiles.filter(({ path }) => !whole.changedFiles.some((file) => file.path === path)),
        ...whole.changedFiles,
      ],
      todos: whole.todosChangedAt ? whole.todos : before.todos,
      todosChangedAt: whole.todosChangedAt ?? before.todosChangedAt,
    };
  }
  return whole;
}

/** A move copies records under their ids. */
function joinQuotes<T extends Quote>(earlier: T[], later: T[]): T[] {
  const copied = new Set(later.map(({ id }) => id));
  return [...earlier.filter(({ id }) => !copied.has(id)), ...later];
}
