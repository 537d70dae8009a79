import { createHash, type Hash } from 'node:crypto';
import { type FileHandle, open } from 'node:fs/promises';
import { ifExists } from '../errors.ts';
import { readChunks, withFile } from './ranges.ts';

/** A SHA-256 that more bytes can still be added to. */
export async function hashRange(file: FileHandle, start: number, end: number): Promise<Hash> {
  const hash = createHash('sha256');
  for await (const chunk of readChunks(file, start, end)) hash.update(chunk);
  return hash;
}

/** Undefined if the file is missing or shorter. */
export function hashOfStart(path: string, size: number): Promise<Hash | undefined> {
  return ifExists(
    withFile(open(path, 'r'), async (file) => ((await file.stat()).size < size ? undefined : hashRange(file, 0, size))),
  );
}
