import { createHash } from 'node:crypto';
import { basename, join } from 'node:path';
import { showsProgress } from '../claude/transcript/boundaries.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import type { Snapshot, TranscriptIndex } from '../store/transcript-index.ts';
import { SafeError } from '../system/errors.ts';
import { readLines } from '../system/fs/lines.ts';
import type { SavedFile } from './saved-file.ts';

export function addSnapshot(
  index: TranscriptIndex,
  reason: string,
  of: Pick<Snapshot, 'file' | 'bytes' | 'sha256'>,
): Snapshot {
  const last = index.snapshots.at(-1);
  // A supervisor with no launcher saves during SessionEnd, and again after the exit if it lives that long.
  if (reason === 'session-end' && last?.reason === reason && last.file === of.file) index.snapshots.pop();
  const id = String(Number(index.snapshots.at(-1)?.id ?? 0) + 1);
  const snapshot = {
    id,
    reason,
    createdAt: new Date().toISOString(),
    file: of.file,
    bytes: of.bytes,
    sha256: of.sha256,
  };
  index.snapshots.push(snapshot);
  return snapshot;
}

/** Called when the copy reaches a compaction's boundary. Adds a `pre-compact` snapshot if no hook has asked for one. */
export async function markMissedCompaction(index: TranscriptIndex, saved: SavedFile, at: string): Promise<boolean> {
  const here = { file: basename(saved.path), bytes: saved.length, sha256: saved.sha256() };
  const current = index.generations.at(-1);
  // A new generation is copied from the start, so it meets compactions that already have their snapshots.
  if (current && current.file !== here.file && at < (index.savedAt ?? '')) return false;
  const earlier = index.snapshots.filter(({ reason }) => reason === 'pre-compact');
  if (here.bytes === 0 || earlier.some(({ sha256 }) => sha256 === here.sha256)) return false;
  const last = earlier.findLast(({ bytes }) => bytes <= here.bytes);
  if (last && !(await hasMessagesAfter(last, saved))) return false;
  addSnapshot(index, 'pre-compact', here);
  return true;
}

async function hasMessagesAfter(snapshot: Snapshot, saved: SavedFile): Promise<boolean> {
  for await (const { bytes } of readLines(saved.path, { start: snapshot.bytes, end: saved.length })) {
    if (showsProgress(bytes)) return true;
  }
  return false;
}

export function findSnapshot(index: TranscriptIndex, id: string): Snapshot {
  const snapshot = index.snapshots.find((each) => each.id === id);
  if (snapshot) return snapshot;
  const known = index.snapshots
    .slice(-10)
    .map((each) => `${each.id} (${each.reason})`)
    .join(', ');
  throw new SafeError('UNKNOWN_SNAPSHOT', `There is no snapshot "${id}".`, {
    hint: known ? `The latest are ${known}.` : 'This session has none yet.',
  });
}

/** A snapshot's lines. Throws after the last one if they fail the snapshot's hash. */
export async function* snapshotLines(folder: SessionFolder, snapshot: Snapshot): AsyncGenerator<Buffer> {
  const hash = createHash('sha256');
  for await (const { bytes } of readLines(join(folder.transcript, snapshot.file), { end: snapshot.bytes })) {
    hash.update(bytes);
    yield bytes;
  }
  if (hash.digest('hex') === snapshot.sha256) return;
  throw new SafeError(
    'DAMAGED_SNAPSHOT',
    `Snapshot ${snapshot.id} does not match its saved hash, so nothing was restored.`,
    {
      hint: '"claude-safe verify" shows which snapshots are whole.',
    },
  );
}
