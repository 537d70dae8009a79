import { open } from 'node:fs/promises';
import { join } from 'node:path';
import type { SessionFolder } from '../store/session-folder.ts';
import { allGenerations, readIndex } from '../store/transcript-index.ts';
import { ifExists } from '../system/errors.ts';
import { withFile } from '../system/fs/ranges.ts';
import { hashPrefixes } from './saved-file.ts';

export type Verdict = { files: number; bytes: number; problems: string[] };

/** Checks every saved file and every snapshot against its hash. */
export async function verifyTranscript(folder: SessionFolder): Promise<Verdict> {
  const index = await readIndex(folder);
  const generations = allGenerations(index);
  const problems: string[] = [];
  for (const generation of generations) {
    const path = join(folder.transcript, generation.file);
    const snapshots = index.snapshots.filter(({ file }) => file === generation.file);
    const lengths = [generation, ...snapshots].map(({ bytes }) => bytes);
    const hashes = await ifExists(withFile(open(path, 'r'), (file) => hashPrefixes(file, lengths)));
    const isWhole = ({ bytes, sha256 }: { bytes: number; sha256: string }): boolean => hashes?.get(bytes) === sha256;
    const broken = snapshots.filter((snapshot) => !isWhole(snapshot)).map(({ id }) => id);
    if (isWhole(generation) && broken.length === 0) continue;
    const fault = hashes
      ? hashes.has(generation.bytes)
        ? 'does not match its saved hash'
        : 'is cut short'
      : 'is missing';
    problems.push(`${path} ${fault}${broken.length > 0 ? ` (snapshots affected: ${broken.join(', ')})` : ''}.`);
  }
  return { files: generations.length, bytes: generations.reduce((sum, { bytes }) => sum + bytes, 0), problems };
}
