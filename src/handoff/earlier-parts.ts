import type { Digest, Quote } from '../claude/transcript/digest.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { digestOfSession } from '../store/transcript-reader.ts';
import { workUpTo } from '../store/work.ts';

/** Adds the sessions that this one continues, after a clear that the agent asked for or a move to the background. */
export async function withEarlierParts(folder: SessionFolder, digest: Digest): Promise<Digest> {
  let whole = digest;
  for (const earlier of (await workUpTo(folder)).parts.toReversed().slice(1)) {
    const before = await digestOfSession(earlier);
    whole = {
      ...whole,
      requests: joinQuotes(before.requests, whole.requests),
      said: joinQuotes(before.said, whole.said),
      startedAt: before.startedAt ?? whole.startedAt,
      lastReply: whole.lastReply ?? (whole.compactions > 0 ? undefined : before.lastReply),
      recentCommands: [
        ...before.recentCommands.filter(({ at = '' }) => !whole.startedAt || at < whole.startedAt),
        ...whole.recentCommands,
      ],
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

/** A move to the background copies the old records with their ids, so the same quote can be in both lists. */
function joinQuotes<T extends Quote>(earlier: T[], later: T[]): T[] {
  const copied = new Set(later.map(({ id }) => id));
  return [...earlier.filter(({ id }) => !copied.has(id)), ...later];
}
