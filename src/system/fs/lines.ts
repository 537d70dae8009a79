import { open } from 'node:fs/promises';

export type Line = {
  /** The line with its newline. Valid only until the next line is asked for: copy what you keep. */
  bytes: Buffer;
  offset: number;
  /** False for a last line that has no newline yet. */
  complete: boolean;
};

export const NEWLINE = 0x0a;
/** Small enough that parsing one does not hold up a keystroke. */
const CHUNK_BYTES = 64 * 1024;

/** Streams a file's lines as bytes through one buffer, which grows only to hold the longest line. */
export async function* readLines(path: string, range: { start?: number; end?: number } = {}): AsyncGenerator<Line> {
  const end = range.end ?? Number.POSITIVE_INFINITY;
  const file = await open(path, 'r');
  try {
    let buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    let offset = range.start ?? 0;
    let held = 0;
    while (offset + held < end) {
      if (held === buffer.length) buffer = Buffer.concat([buffer], buffer.length * 2);
      const wanted = Math.min(CHUNK_BYTES, buffer.length - held, end - offset - held);
      const { bytesRead } = await file.read(buffer, held, wanted, offset + held);
      if (bytesRead === 0) break;
      const filled = buffer.subarray(0, held + bytesRead);
      let start = 0;
      for (let at = filled.indexOf(NEWLINE, held); at !== -1; at = filled.indexOf(NEWLINE, start)) {
        yield { bytes: filled.subarray(start, at + 1), offset: offset + start, complete: true };
        start = at + 1;
      }
      if (start > 0) filled.copyWithin(0, start);
      held = filled.length - start;
      offset += start;
    }
    if (held > 0) yield { bytes: buffer.subarray(0, held), offset, complete: false };
  } finally {
    await file.close();
  }
}
