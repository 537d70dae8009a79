import type { FileHandle } from 'node:fs/promises';
import { NEWLINE } from './lines.ts';

/** Small enough that hashing one does not hold up a keystroke. */
export const CHUNK_BYTES = 256 * 1024;

/** The bytes from `start` to `end`, or to the file's end if that comes first. Each chunk is valid until the next. */
export async function* readChunks(file: FileHandle, start: number, end: number): AsyncGenerator<Buffer> {
  const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(CHUNK_BYTES, end - start)));
  for (let at = start; at < end; ) {
    const { bytesRead } = await file.read(buffer, 0, Math.min(buffer.length, end - at), at);
    if (bytesRead === 0) return;
    yield buffer.subarray(0, bytesRead);
    at += bytesRead;
  }
}

export async function readRange(file: FileHandle, start: number, end: number): Promise<Buffer> {
  const buffer = Buffer.allocUnsafe(Math.max(0, end - start));
  const { bytesRead } = await file.read(buffer, 0, buffer.length, start);
  return buffer.subarray(0, bytesRead);
}

export async function haveSameRange(a: FileHandle, b: FileHandle, start: number, end: number): Promise<boolean> {
  const other = readChunks(b, start, end);
  let compared = start;
  for await (const chunk of readChunks(a, start, end)) {
    const { value } = await other.next();
    if (!value?.equals(chunk)) return false;
    compared += chunk.length;
  }
  return compared >= end;
}

/** The offset after the last newline between `start` and `end`; `start` if there is none. */
export async function endOfWholeLines(file: FileHandle, start: number, end: number): Promise<number> {
  for (let to = end, step = 4096; to > start; to -= step, step = Math.min(step * 4, CHUNK_BYTES)) {
    const from = Math.max(start, to - step);
    const at = (await readRange(file, from, to)).lastIndexOf(NEWLINE);
    if (at !== -1) return from + at + 1;
  }
  return start;
}

/** A write may stop short, as on a disk that is filling up. */
export async function writeAt(file: FileHandle, bytes: Buffer, position: number): Promise<void> {
  for (let done = 0; done < bytes.length; ) {
    done += (await file.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
  }
}

/** Writes many small buffers, which the source may reuse, in few calls. */
export async function writeAll(file: FileHandle, pieces: AsyncIterable<Buffer>): Promise<number> {
  const batch = Buffer.allocUnsafe(CHUNK_BYTES);
  let held = 0;
  let total = 0;
  for await (const piece of pieces) {
    if (held + piece.length > batch.length) {
      await writeAt(file, batch.subarray(0, held), total - held);
      held = 0;
    }
    if (piece.length > batch.length) await writeAt(file, piece, total);
    else held += piece.copy(batch, held);
    total += piece.length;
  }
  await writeAt(file, batch.subarray(0, held), total - held);
  return total;
}

export async function withFile<T>(opening: Promise<FileHandle>, work: (file: FileHandle) => Promise<T>): Promise<T> {
  const file = await opening;
  try {
    return await work(file);
  } finally {
    await file.close();
  }
}
