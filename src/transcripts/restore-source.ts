import { existsSync } from 'node:fs';
import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { joinFiles } from '../claude/transcript/join.ts';
import { salvage } from '../claude/transcript/salvage.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import {
  currentLineage,
  type Generation,
  pathsOf,
  readIndex,
  type Snapshot,
  type TranscriptIndex,
} from '../store/transcript-index.ts';
import { SafeError } from '../system/errors.ts';
import { snapshotLines } from './snapshots.ts';

/** The lines to restore. A repair reads them twice. */
export type Source = () => AsyncIterable<Buffer>;

export async function fullestHistory(
  folder: SessionFolder,
  generations: Generation[],
  earlierFolders: SessionFolder[] = [],
): Promise<Source> {
  const lineage = currentLineage(generations);
  const paths: string[] = [];
  for (const earlier of lineage[0] === generations[0] ? earlierFolders : []) {
    paths.push(...pathsOf(earlier.transcript, currentLineage((await readIndex(earlier)).generations)));
  }
  paths.push(...pathsOf(folder.transcript, lineage), ...(await trailingFragments(folder.transcript, lineage)));
  if (paths.some((path) => existsSync(path))) return () => joinFiles(paths);
  throw new SafeError('NOTHING_SAVED', `No transcript of session ${folder.sessionId} was ever saved.`, {
    hint: `Its subagents' reports may still be there: claude-safe reports ${folder.sessionId}`,
  });
}

/**
 * The exact bytes of a snapshot. If the file had lost earlier messages by then, `joinsEarlier` puts them back in front.
 */
export async function historyAt(
  folder: SessionFolder,
  { generations }: TranscriptIndex,
  snapshot: Snapshot,
  joinsEarlier: boolean,
): Promise<Source> {
  const exactly: Source = () => snapshotLines(folder, snapshot);
  const lineage = currentLineage(generations.slice(0, generations.findIndex(({ file }) => file === snapshot.file) + 1));
  if (!joinsEarlier || snapshot.reason === 'pre-restore' || !lineage.at(-1)?.lostMessages) return exactly;
  // Reading the snapshot to its end checks its hash.
  for await (const _ of exactly());
  return () => joinFiles(pathsOf(folder.transcript, lineage), snapshot.bytes);
}

/** Leaves out the latest rollbacks to a snapshot if nothing was written after them, so that a restore can undo them. */
export function withoutUnusedRollbacks({ generations, snapshots }: TranscriptIndex): Generation[] {
  const isUnused = ({ cause, file, sha256 }: Generation): boolean =>
    cause === 'rolled-back' && snapshots.some((snapshot) => snapshot.file !== file && snapshot.sha256 === sha256);
  return generations.slice(0, generations.findLastIndex((generation) => !isUnused(generation)) + 1);
}

/** The fragment files that continue the latest generation and hold a whole record. */
async function trailingFragments(dir: string, generations: Generation[]): Promise<string[]> {
  const [last] = pathsOf(dir, generations.slice(-1));
  if (!last || !existsSync(last)) return [];
  const prefix = `fragment-${(await stat(last)).size}-`;
  const paths = (await readdir(dir)).filter((name) => name.startsWith(prefix)).map((name) => join(dir, name));
  const usable = await Promise.all(paths.map(async (path) => salvage(await readFile(path)).length > 0));
  return paths.filter((_, index) => usable[index]);
}
