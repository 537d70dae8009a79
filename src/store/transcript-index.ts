import { join } from 'node:path';
import * as z from 'zod/mini';
import { readStored, writeStored } from './format.ts';
import type { SessionFolder } from './session-folder.ts';

/** A folder may come from anywhere, so no name in its index may lead out of it. */
const innerPath = z.string().check(z.refine((path) => !/(^|\/)(\.\.)?(\/|$)/.test(path)));

const generationSchema = z.object({
  file: innerPath,
  /** What was last synced to disk. The file may hold more. */
  bytes: z.int(),
  sha256: z.string(),
  startedAt: z.string(),
  cause: z.enum(['first', 'deleted', 'emptied', 'truncated', 'rewritten', 'withdrawn', 'restored', 'rolled-back']),
  /** How many saved messages the original lacked when this generation began. */
  lostMessages: z.optional(z.int()),
  /** For a side file: the stamp that the original had when it last matched this copy. */
  stamp: z.optional(z.string()),
});

const snapshotSchema = z.object({
  id: z.string(),
  reason: z.string(),
  createdAt: z.string(),
  file: innerPath,
  bytes: z.int(),
  sha256: z.string(),
});

const indexSchema = z.object({
  /** The name of Claude Code's project folder that held the transcript last. */
  project: z.optional(z.string().check(z.regex(/^(?!\.\.?$)[^/]+$/))),
  savedAt: z.optional(z.string()),
  generations: z.array(generationSchema),
  snapshots: z.array(snapshotSchema),
  side: z.record(innerPath, z.array(generationSchema)),
  /** The mode and time of the side files for which a rewind depends on them. */
  stats: z.optional(z.record(innerPath, z.object({ mode: z.int(), modifiedAt: z.number() }))),
  /** The side files that Claude Code deleted in normal use, and which are not restored. */
  removed: z.optional(z.array(innerPath)),
});

const mainSchema = z.pick(indexSchema, { generations: true, savedAt: true });

/** One copy of a file, which only ever grows. When the original stops matching it, the next generation begins. */
export type Generation = z.infer<typeof generationSchema>;
/** The first `bytes` of a generation. */
export type Snapshot = z.infer<typeof snapshotSchema>;
export type MainIndex = z.infer<typeof mainSchema>;
export type TranscriptIndex = z.infer<typeof indexSchema>;

export function indexPath(folder: SessionFolder): string {
  return join(folder.transcript, 'index.json');
}

export async function readIndex(folder: SessionFolder): Promise<TranscriptIndex> {
  return (await readStored(indexPath(folder), indexSchema)) ?? { generations: [], snapshots: [], side: {} };
}

/** For a reader that needs only the main transcript, and should not wait for thousands of side files to be checked. */
export async function readMainIndex(folder: SessionFolder): Promise<MainIndex> {
  return (await readStored(indexPath(folder), mainSchema)) ?? { generations: [] };
}

export function writeIndex(folder: SessionFolder, index: TranscriptIndex): Promise<void> {
  return writeStored(indexPath(folder), index);
}

export function allGenerations(index: TranscriptIndex): Generation[] {
  return [...index.generations, ...Object.values(index.side).flat()];
}

/** A generation with one of these causes contains all earlier history, or leaves some out on purpose. */
const FRESH_STARTS: Generation['cause'][] = ['restored', 'rolled-back', 'withdrawn'];

/** The generations that make up today's history. */
export function currentLineage(generations: Generation[]): Generation[] {
  return generations.slice(
    Math.max(
      0,
      generations.findLastIndex(({ cause }) => FRESH_STARTS.includes(cause)),
    ),
  );
}

export function pathsOf(dir: string, generations: Generation[]): string[] {
  return generations.map(({ file }) => join(dir, file));
}
