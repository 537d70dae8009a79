import type { Digest } from '../claude/transcript/digest.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { count } from '../system/text/format.ts';
import { oneLine, shorten } from '../system/text/plain.ts';
import { readCheckpoint } from './checkpoint.ts';
import { isFinished } from './checkpoint-input.ts';

/** `summary` names what is still open, and is undefined if nothing is. */
export type WorkLeft = { openTodos: number; summary: string | undefined };

/** What the agent's own to-dos and checkpoint say is still to be done. */
export async function workLeftIn(folder: SessionFolder, digest: Digest): Promise<WorkLeft> {
  const checkpoint = await readCheckpoint(folder, digest);
  const { todos } = digest;
  const quote = (text: string): string => `"${shorten(oneLine(text), 80)}"`;
  const ofCheckpoint =
    checkpoint && !isFinished(checkpoint) ? `The checkpoint is open, next ${quote(checkpoint.nextAction)}.` : undefined;
  return {
    openTodos: todos.length,
    summary: todos[0] ? `${count(todos.length, 'open to-do')}, next ${quote(todos[0].text)}.` : ofCheckpoint,
  };
}
