import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod/mini';
import type { Digest } from '../claude/transcript/digest.ts';
import { readStored, writeStored } from '../store/format.ts';
import { updateManifest } from '../store/manifest.ts';
import { lockDir, type SessionFolder } from '../store/session-folder.ts';
import { hasCode, ifExists } from '../system/errors.ts';
import { makePrivateDir, writeDurably } from '../system/fs/durable.ts';
import { withLock } from '../system/fs/lock.ts';
import { type CheckpointInput, checkpointInput, refuseUnusable } from './checkpoint-input.ts';
import { renderCheckpoint } from './checkpoint-text.ts';

const checkpointSchema = z.object({ ...checkpointInput.shape, savedAt: z.string() });

const originSchema = z.object({
  /** The fields as they were given, before they were merged with the previous checkpoint. */
  input: z.object(checkpointInput.shape),
  /** The id of the agent's tool call that saved it. */
  callId: z.optional(z.string()),
  /** True if it was saved from the command line, outside the conversation, so that a rewind does not undo it. */
  byUser: z.optional(z.boolean()),
});

const storedSchema = z.object({ ...checkpointSchema.shape, origin: z.optional(originSchema) });

export type Checkpoint = z.infer<typeof checkpointSchema>;
type Stored = z.infer<typeof storedSchema>;
type Origin = z.infer<typeof originSchema>;
type Branch = Pick<Digest, 'turns' | 'checkpointCalls'>;

export function isCheckpointName(name: string): boolean {
  return /^\d{6}\.json$/.test(name);
}

export async function saveCheckpoint(folder: SessionFolder, origin: Origin, branch: Branch): Promise<Checkpoint> {
  refuseUnusable(origin.input);
  await updateManifest(folder);
  return withLock(lockDir(folder, 'checkpoint'), async () => {
    const checkpoint = mergeInto(await readCheckpoint(folder, branch), origin.input, new Date().toISOString());
    refuseUnusable({ ...origin.input, pinned: checkpoint.pinned, state: checkpoint.state });
    return write(folder, checkpoint, origin);
  });
}

/** Copies a checkpoint into a session that continues the same work, so that its folder needs no other. */
export async function inheritCheckpoint(folder: SessionFolder, checkpoint: Checkpoint | undefined): Promise<void> {
  if (!checkpoint) return;
  await withLock(
    lockDir(folder, 'checkpoint'),
    async () => (await listNames(folder)).length > 0 || write(folder, checkpoint),
  );
}

/**
 * Merges the checkpoints of the live branch into the current one. Where the transcript has the tool call, its input is
 * read from there, because the user may have masked a secret in it since.
 */
export async function readCheckpoint(
  folder: SessionFolder,
  { turns, checkpointCalls }: Branch,
): Promise<Checkpoint | undefined> {
  let current: Checkpoint | undefined;
  for (const { origin, ...saved } of await listCheckpoints(folder)) {
    const call = checkpointCalls.get(origin?.callId ?? '');
    const isLive = origin?.byUser || ((call ?? turns.findLast(({ at }) => at <= saved.savedAt))?.isLive ?? true);
    const input = checkpointInput.safeParse(call?.input).data ?? origin?.input;
    if (isLive) current = input ? mergeInto(current, input, saved.savedAt) : saved;
  }
  return current;
}

/** Every readable checkpoint of the session, rewound ones included, oldest first. */
export async function listCheckpoints(folder: SessionFolder): Promise<Stored[]> {
  const all: Stored[] = [];
  for (const name of await listNames(folder)) {
    try {
      const stored = await readStored(join(folder.checkpoints, name), storedSchema);
      if (stored) all.push(stored);
    } catch (error) {
      if (!hasCode(error, 'DAMAGED_FILE')) throw error;
    }
  }
  return all;
}

function mergeInto(previous: Checkpoint | undefined, input: CheckpointInput, savedAt: string): Checkpoint {
  const sameTask = previous?.task.trim() === input.task.trim() ? previous : undefined;
  return {
    ...input,
    pinned: input.pinned ?? previous?.pinned,
    state: input.state ?? previous?.state,
    context: input.context ?? sameTask?.context,
    files: mergeLists(sameTask?.files, input.files, ({ path }) => path),
    decisions: mergeLists(sameTask?.decisions, input.decisions, ({ decision }) => decision),
    completedSteps: [...new Set([...(sameTask?.completedSteps ?? []), ...(input.completedSteps ?? [])])],
    savedAt,
  };
}

async function write(folder: SessionFolder, checkpoint: Checkpoint, origin?: Origin): Promise<Checkpoint> {
  const number = Number.parseInt((await listNames(folder)).at(-1) ?? '0', 10) + 1;
  await makePrivateDir(folder.checkpoints);
  await writeStored(join(folder.checkpoints, `${String(number).padStart(6, '0')}.json`), { ...checkpoint, origin });
  await writeStored(folder.checkpoint, checkpoint);
  await writeDurably(folder.handoff, renderCheckpoint(checkpoint));
  return checkpoint;
}

async function listNames(folder: SessionFolder): Promise<string[]> {
  return ((await ifExists(readdir(folder.checkpoints))) ?? []).filter(isCheckpointName).sort();
}

function mergeLists<T extends object>(earlier: T[] = [], later: T[] = [], keyOf: (item: T) => string): T[] {
  const merged = new Map<string, T>();
  for (const item of [...earlier, ...later]) merged.set(keyOf(item), { ...merged.get(keyOf(item)), ...item });
  return [...merged.values()];
}
