// A state is the uncommitted files of one worktree at one moment. A loss says that a command made some of them vanish.

import * as z from 'zod/mini';
import { readStored } from '../store/format.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { SafeError } from '../system/errors.ts';
import { innerPathSchema } from './paths.ts';
import { listRecordFiles, listRecords } from './records.ts';

export const savedFileSchema = z.object({
  path: innerPathSchema,
  /** The content of a link is its target. */
  type: z.enum(['file', 'link']),
  mode: z.int().check(z.gte(0), z.lte(0o777)),
  sha256: z.string().check(z.regex(/^[0-9a-f]{64}$/)),
  bytes: z.int(),
});

const leftOutSchema = z.object({
  /** A file, or a folder if it ends in a slash. */
  path: z.string(),
  /** One of `REASONS_TO_LEAVE_OUT` in wording.ts. A later release may add more. */
  reason: z.string(),
});

export const stateSchema = z.object({
  createdAt: z.iso.datetime(),
  reason: z.string(),
  /** Where the files were. A backup may come from anywhere, so nothing is ever written there on its word. */
  root: z.string(),
  head: z.nullable(z.string().check(z.regex(/^[0-9a-f]{40,64}$/))),
  branch: z.nullable(z.string()),
  files: z.array(savedFileSchema),
  deleted: z.array(innerPathSchema),
  leftOut: z.array(leftOutSchema),
  /** It holds just what a restore replaced, committed or not. */
  isUndo: z.optional(z.boolean()),
});

export const lossSchema = z.object({
  createdAt: z.iso.datetime(),
  command: z.string(),
  /** The state that holds the files as they were. */
  stateId: z.string().check(z.regex(/^[0-9a-f]+$/)),
  root: z.string(),
  paths: z.array(innerPathSchema),
  /** These are all the files of that state. */
  isWholeState: z.boolean(),
});

export type SavedFile = z.infer<typeof savedFileSchema>;
export type LeftOut = z.infer<typeof leftOutSchema>;
export type State = z.infer<typeof stateSchema> & { id: string };
export type Loss = z.infer<typeof lossSchema> & { id: string };
export type FoundState = { folder: SessionFolder; state: State };

/** Oldest first. */
export function listStates(folder: SessionFolder): Promise<State[]> {
  return listRecords(folder, 'states', stateSchema);
}

/** Oldest first. */
export function listLosses(folder: SessionFolder): Promise<Loss[]> {
  return listRecords(folder, 'losses', lossSchema);
}

/** Finds a state by its id, or by the start of that. */
export async function findState(folders: SessionFolder[], wanted: string): Promise<FoundState> {
  const matches = new Map<string, { folder: SessionFolder; path: string }>();
  for (const folder of wanted ? folders.toReversed() : [])
    for (const { id, path } of await listRecordFiles(folder, 'states'))
      if (id.startsWith(wanted.toLowerCase())) matches.set(id, { folder, path });
  if (matches.size > 1)
    throw new SafeError('AMBIGUOUS_STATE', `Several saved states start with "${wanted}".`, {
      hint: `Give more of the id: ${[...matches.keys()].slice(0, 10).join(', ')}`,
    });
  for (const [id, { folder, path }] of matches) {
    const state = await readStored(path, stateSchema);
    if (state) return { folder, state: { ...state, id } };
  }
  throw new SafeError('UNKNOWN_STATE', `No saved state starts with "${wanted}".`, {
    hint: '"claude-safe files list" shows their ids. If the backup is in another folder, add --backup-dir.',
  });
}
