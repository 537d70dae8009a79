import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { SessionFolder } from '../store/session-folder.ts';
import { type Generation, indexPath, readIndex, type TranscriptIndex } from '../store/transcript-index.ts';
import { ifExists } from '../system/errors.ts';
import { isTemporaryName } from '../system/fs/durable.ts';
import { withFile } from '../system/fs/ranges.ts';
import { SavedFile } from './saved-file.ts';

/** The stored index. If that file is gone, this makes an index of the copies on disk, which has no snapshots. */
export function readOrRebuildIndex(folder: SessionFolder): Promise<TranscriptIndex> {
  return existsSync(indexPath(folder)) ? readIndex(folder) : rebuildIndex(folder);
}

/** Whether anything of the transcript was ever saved. */
export async function hasCopies(folder: SessionFolder): Promise<boolean> {
  return existsSync(indexPath(folder)) || (await rebuildIndex(folder)).generations.length > 0;
}

export async function rebuildIndex({ transcript: dir }: SessionFolder): Promise<TranscriptIndex> {
  const index: TranscriptIndex = { generations: [], snapshots: [], side: {} };
  const entries = (await ifExists(readdir(dir, { recursive: true, withFileTypes: true }))) ?? [];
  const copies = entries
    .filter((entry) => entry.isFile() && !isTemporaryName(entry.name))
    .flatMap((entry) => {
      const file = relative(dir, join(entry.parentPath, entry.name));
      const [, mainNumber, sideName, sideNumber = '1'] =
        /^(?:main-(\d+)\.jsonl|side\/(.+?)(?:~(\d+))?)$/.exec(file) ?? [];
      return mainNumber || sideName ? { file, sideName, number: Number(mainNumber ?? sideNumber) } : [];
    });
  for (const { file, sideName } of copies.sort((a, b) => a.number - b.number)) {
    const generations: Generation[] = sideName ? (index.side[sideName] ?? []) : index.generations;
    if (sideName) index.side[sideName] = generations;
    const saved = new SavedFile(join(dir, file), (sideName ?? file).endsWith('.jsonl'));
    await withFile(saved.open(), (own) => saved.catchUp(own));
    const cause = generations.length === 0 ? 'first' : 'rewritten';
    generations.push({ file, bytes: saved.length, sha256: saved.sha256(), startedAt: new Date().toISOString(), cause });
  }
  return index;
}
