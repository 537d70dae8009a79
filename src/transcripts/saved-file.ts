import { createHash, type Hash } from 'node:crypto';
import { constants } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { dirname } from 'node:path';
import { hasCode } from '../system/errors.ts';
import { makePrivateDir, PRIVATE_FILE } from '../system/fs/durable.ts';
import { NEWLINE } from '../system/fs/lines.ts';
import { CHUNK_BYTES, endOfWholeLines, readChunks, withFile, writeAt } from '../system/fs/ranges.ts';

/** One generation's file, with the running hash that makes a snapshot cost only its new bytes. */
export class SavedFile {
  length = 0;
  private hash: Hash = createHash('sha256');

  constructor(
    readonly path: string,
    private readonly inWholeLines: boolean,
  ) {}

  sha256(): string {
    return this.hash.copy().digest('hex');
  }

  async open(): Promise<FileHandle> {
    const openOrCreate = (): Promise<FileHandle> => open(this.path, constants.O_RDWR | constants.O_CREAT, PRIVATE_FILE);
    try {
      return await openOrCreate();
    } catch (error) {
      if (!hasCode(error, 'ENOENT')) throw error;
      await makePrivateDir(dirname(this.path));
      return openOrCreate();
    }
  }

  /**
   * Hashes the bytes that an earlier run or another process wrote, up to `limit`. Starts over if the file has shrunk.
   */
  async catchUp(copy: FileHandle, limit: number = Number.POSITIVE_INFINITY): Promise<void> {
    const { size } = await copy.stat();
    if (size < this.length) this.reset();
    const end = await this.usableEnd(copy, Math.min(size, limit));
    for await (const chunk of readChunks(copy, this.length, end)) this.advance(chunk);
  }

  reset(): void {
    this.length = 0;
    this.hash = createHash('sha256');
  }

  /** The offset up to which `file` may be copied. For a transcript, that is the end of its last whole line. */
  usableEnd(file: FileHandle, size: number): Promise<number> | number {
    return this.inWholeLines ? endOfWholeLines(file, this.length, size) : size;
  }

  /** Copies `source` up to `end`. `marks.find` names offsets in a chunk at which `marks.reach` is to be called. */
  async append(copy: FileHandle, source: FileHandle, end: number, marks?: Marks): Promise<void> {
    const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(CHUNK_BYTES, end - this.length)));
    while (this.length < end) {
      const { bytesRead } = await source.read(buffer, 0, Math.min(buffer.length, end - this.length), this.length);
      if (bytesRead === 0) return;
      // Ending a chunk at a newline keeps every short line within one chunk.
      const chunk = buffer.subarray(0, buffer.subarray(0, bytesRead).lastIndexOf(NEWLINE) + 1 || bytesRead);
      await writeAt(copy, chunk, this.length);
      let done = 0;
      for (const { offset, at } of marks?.find(chunk) ?? []) {
        this.advance(chunk.subarray(done, offset));
        done = offset;
        await marks?.reach(this, at);
      }
      this.advance(chunk.subarray(done));
    }
  }

  private advance(bytes: Buffer): void {
    this.hash.update(bytes);
    this.length += bytes.length;
  }
}

export type Marks = {
  find(chunk: Buffer): { offset: number; at: string }[];
  reach(saved: SavedFile, at: string): Promise<void>;
};

/** The hashes of the first bytes of a file, for each of `lengths`, in one pass. A length beyond its end gets none. */
export async function hashPrefixes(file: FileHandle, lengths: number[]): Promise<Map<number, string>> {
  const hashes = new Map<number, string>();
  const hash = createHash('sha256');
  let at = 0;
  for (const length of lengths.toSorted((a, b) => a - b)) {
    for await (const chunk of readChunks(file, at, length)) {
      hash.update(chunk);
      at += chunk.length;
    }
    if (at === length) hashes.set(length, hash.copy().digest('hex'));
  }
  return hashes;
}

export function hasContentOf(path: string, lines: AsyncIterable<Buffer>): Promise<boolean> {
  return withFile(open(path, 'r'), async (file) => {
    const wanted = createHash('sha256');
    let length = 0;
    for await (const line of lines) {
      wanted.update(line);
      length += line.length;
    }
    return (
      (await file.stat()).size === length && (await hashPrefixes(file, [length])).get(length) === wanted.digest('hex')
    );
  });
}
