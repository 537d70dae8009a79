import { type FileHandle, open, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { findLoss } from '../claude/transcript/loss.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import type { Generation, MainIndex } from '../store/transcript-index.ts';
import { pathsOf } from '../store/transcript-index.ts';
import { ifExists } from '../system/errors.ts';
import { hashOfStart } from '../system/fs/file-hash.ts';
import { CHUNK_BYTES, haveSameRange, readRange, withFile } from '../system/fs/ranges.ts';

/**
 * `empty` means that there never was a conversation, and `behind` that the original has bytes that the backup lacks.
 */
export type Health = 'ok' | 'behind' | 'empty' | 'missing' | 'emptied' | 'damaged';

/** How Claude Code's own file compares with the backup, from its size, its two ends and what the mirror has noticed. */
export async function healthOf(
  folder: SessionFolder,
  index: MainIndex,
  transcriptPath: string | undefined,
): Promise<Health> {
  const found =
    transcriptPath === undefined ? undefined : await ifExists(withFile(open(transcriptPath, 'r'), readEnds));
  const latest = index.generations.at(-1);
  if (!latest) return found?.size ? 'behind' : 'empty';
  if (!found || !transcriptPath) return 'missing';
  const { size, nulEnds } = found;
  if (size === 0 || nulEnds === 2) return 'emptied';
  if (latest.lostMessages || nulEnds > 0) return 'damaged';
  // A shorter file need not have lost messages, since an editor may have changed only its spacing.
  if (size < latest.bytes)
    return (await findLoss(pathsOf(folder.transcript, [latest]), [transcriptPath])).messages > 0 ? 'damaged' : 'behind';
  return size > latest.bytes ? 'behind' : 'ok';
}

async function readEnds(file: FileHandle): Promise<{ size: number; nulEnds: number }> {
  const { size } = await file.stat();
  const ends = [await readRange(file, 0, 1), await readRange(file, Math.max(0, size - 1), size)];
  return { size, nulEnds: ends.filter(([byte]) => byte === 0).length };
}

/** Whether the original is longer than its copy, and has the copy's last bytes where the copy has them. */
export async function seemsOnlyGrown(folder: SessionFolder, index: MainIndex, original: string): Promise<boolean> {
  const latest = index.generations.at(-1);
  if (!latest || (await stat(original)).size <= latest.bytes) return false;
  const compare = (saved: FileHandle): Promise<boolean> =>
    withFile(open(original, 'r'), (file) =>
      haveSameRange(file, saved, Math.max(0, latest.bytes - CHUNK_BYTES), latest.bytes),
    );
  return (await ifExists(withFile(open(join(folder.transcript, latest.file), 'r'), compare))) ?? false;
}

export function needsRestore(health: string): boolean {
  return health === 'missing' || health === 'emptied' || health === 'damaged';
}

/** Whether the original still contains everything that these generations saved, judged by its hash. */
export async function isHeldBy(original: string | undefined, generations: Generation[]): Promise<boolean> {
  const latest = generations.at(-1);
  if (!latest) return true;
  // An earlier generation exists because the original stopped matching it.
  if (!original || generations.length > 1) return false;
  return (await hashOfStart(original, latest.bytes))?.digest('hex') === latest.sha256;
}

/** The advice for a changed transcript names both commands, because we cannot tell damage from a deliberate edit. */
export function restoreOrAccept(sessionId: string): string {
  return `claude-safe restore ${sessionId} (or, if you edited it on purpose: claude-safe backup ${sessionId} --accept)`;
}

/** The name under which faults are reported, as in "Not protected: the transcript". */
export const TRANSCRIPT = 'the transcript';
