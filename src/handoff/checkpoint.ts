import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { readStored, writeStored } from '../store/format.ts';
import { updateManifest } from '../store/manifest.ts';
import { lockDir, type SessionFolder } from '../store/session-folder.ts';
import { hasCode, ifExists } from '../system/errors.ts';
import { makePrivateDir, writeDurably } from '../system/fs/durable.ts';
import { withLock } from '../system/fs/lock.ts';
import { type CheckpointInput, checkpointInput, refuseUnusable } from './checkpoint-input.ts';
import { renderCheckpoint } from './checkpoint-text.ts';

const storedSchema = z.object({ ...checkpointInput.shape, savedAt: z.string() });

export type Checkpoint = z.infer<typeof storedSchema>;

export function isCheckpointName(name: string): boolean {
  return /^\d{6}\.json$/.test(name);
}

export async function saveCheckpoint(folder: SessionFolder, input: CheckpointInput): Promise<Checkpoint> {
  refuseUnusable(input);
  await updateManifest(folder);
  return withLock(lockDir(folder, 'checkpoint'), async () => {
    const previous = await readCheckpoint(folder);
    const standing = { ...input, pinned: input.pinned ?? previous?.pinned, state: input.state ?? previous?.state };
    refuseUnusable(standing);
    const sameTask = previous?.task.trim() === input.task.trim() ? previous : undefined;
    return write(folder, {
      ...standing,
      context: input.context ?? sameTask?.context,
      files: merge(sameTask?.files, input.files, ({ path }) => path),
      decisions: merge(sameTask?.decisions, input.decisions, ({ decision }) => decision),
      completedSteps: [...new Set([...(sameTask?.completedSteps ?? []), ...(input.completedSteps ?? [])])],
      savedAt: new Date().toISOString(),
    });
  });
}

/** Gives a session that continues another's work that one's checkpoint, so that its folder stands alone. */
export async function inheritCheckpoint(folder: SessionFolder, from: SessionFolder): Promise<void> {
  const checkpoint = await readCheckpoint(from);
  if (checkpoint)
    await withLock(
      lockDir(folder, 'checkpoint'),
      async () => (await readCheckpoint(folder)) ?? write(folder, checkpoint),
    );
}

/** The latest that can be read. */
export async function readCheckpoint(folder: SessionFolder): Promise<Checkpoint | undefined> {
  for (const name of (await listNames(folder)).toReversed()) {
    try {
      return await readStored(join(folder.checkpoints, name), storedSchema);
    } catch (error) {
      if (!hasCode(error, 'DAMAGED_FILE')) throw error;
    }
  }
  return undefined;
}

async function write(folder: SessionFolder, checkpoint: Checkpoint): Promise<Checkpoint> {
  const number = Number.parseInt((await listNames(folder)).at(-1) ?? '0', 10) + 1;
  await makePrivateDir(folder.checkpoints);
  await writeStored(join(folder.checkpoints, `${String(number).padStart(6, '0')}.json`), checkpoint);
  await writeStored(folder.checkpoint, checkpoint);
  await writeDurably(folder.handoff, renderCheckpoint(checkpoint));
  return checkpoint;
}

async function listNames(folder: SessionFolder): Promise<string[]> {
  return ((await ifExists(readdir(folder.checkpoints))) ?? []).filter(isCheckpointName).sort();
}

function merge<T extends object>(earlier: T[] = [], later: T[] = [], keyOf: (item: T) => string): T[] {
  const merged = new Map<string, T>();
  for (const item of [...earlier, ...later]) merged.set(keyOf(item), { ...merged.get(keyOf(item)), ...item });
  return [...merged.values()];
}
