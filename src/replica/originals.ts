import { rm } from 'node:fs/promises';
import { placeOf } from '../claude/transcript/side-files.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { readIndex } from '../store/transcript-index.ts';
import { SafeError } from '../system/errors.ts';
import { writeLines } from '../system/fs/durable.ts';
import { stampOf } from '../system/fs/stamp.ts';
import { backUp } from '../transcripts/backup.ts';
import { restoreSideFiles } from '../transcripts/restore-side-files.ts';
import { fullestHistory } from '../transcripts/restore-source.ts';
import { generationOf } from './contents.ts';

/** Claude Code's own transcript of a session, as it stood when it was last backed up. */
export type Original = { path: string; stamp: string };

export function refuseIfChanged({ path, stamp }: Original): void {
  if (stampOf(path) === stamp) return;
  throw new SafeError('LIVE_SESSION', `${path} changed during the pull, so it was left as it is.`, {
    hint: 'End the program that is writing to it, and pull again.',
  });
}

/**
 * Brings Claude Code's own files up to a backup that a pull has just moved on. An ordinary restore would take the
 * shorter originals for damaged ones, and save each of them again as a new generation.
 */
export async function updateOriginals(folder: SessionFolder, original: Original, changed: string[]): Promise<void> {
  const { generations, side, removed = [] } = await readIndex(folder);
  if (changed.some(generationOf))
    await writeLines(original.path, (await fullestHistory(folder, generations))(), () => refuseIfChanged(original));
  const written = new Set(changed);
  for (const [name, versions] of Object.entries(side)) {
    const path = placeOf(name, original.path);
    if (path && (written.has(`transcript/${versions.at(-1)?.file}`) || removed.includes(name)))
      await rm(path, { force: true });
  }
  await restoreSideFiles(folder, original.path, { onlyMissing: true });
  await backUp(folder, original.path, { cause: 'restored' });
}
