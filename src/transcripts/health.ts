import { open, stat } from 'node:fs/promises';
import { ifExists } from '../system/errors.ts';
import { withFile } from '../system/ranges.ts';
import type { Generation, TranscriptIndex } from './index-file.ts';
import { hashPrefixes } from './saved-file.ts';

/** `empty`: there never was a conversation. `behind`: the original has bytes that the backup lacks. */
export type Health = 'ok' | 'behind' | 'empty' | 'missing' | 'emptied' | 'damaged';

/** How Claude Code's own file compares with the backup, from sizes and what the mirror has noticed. Reads no content. */
export async function healthOf(index: TranscriptIndex, transcriptPath: string | undefined): Promise<Health> {
  const size = transcriptPath === undefined ? undefined : (await ifExists(stat(transcriptPath)))?.size;
  const latest = index.generations.at(-1);
  if (!latest) return size ? 'behind' : 'empty';
  if (size === undefined) return 'missing';
  if (size === 0) return 'emptied';
  if (size < latest.bytes || latest.lostMessages) return 'damaged';
  return size > latest.bytes ? 'behind' : 'ok';
}

export function needsRestore(health: Health): boolean {
  return health === 'missing' || health === 'emptied' || health === 'damaged';
}

/** Whether the original still has all that these generations saved. Reads it to be sure. */
export async function isHeldBy(original: string | undefined, generations: Generation[]): Promise<boolean> {
  const latest = generations.at(-1);
  if (!latest) return true;
  if (!original || latest.lostMessages || generations.some(({ cause }) => cause === 'rolled-back')) return false;
  const hashes = await ifExists(withFile(open(original, 'r'), (file) => hashPrefixes(file, [latest.bytes])));
  return hashes?.get(latest.bytes) === latest.sha256;
}
