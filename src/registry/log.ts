import { closeSync, fstatSync, mkdirSync, openSync, readdirSync, readSync, rmSync, statSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { hasCode, ifExistsSync, isUnusableFolder } from '../system/errors.ts';
import { PRIVATE_DIR, PRIVATE_FILE } from '../system/fs/durable.ts';
import { NEWLINE } from '../system/fs/lines.ts';

// A log is a row of segment files, each named by its offset in the whole output. At the cap the oldest but the first
// is removed, so the start and the end stay, and any gap between two names tells what was dropped.
const SEGMENTS = 8;
const SEGMENT_NAME = /^(\d{15})\.log$/;

export type Segment = { path: string; start: number; end: number };
export type LogWriter = { write(bytes: Buffer): void; close(): void };

export function createLogWriter(dir: string, maxBytes: number): LogWriter {
  const segmentBytes = Math.floor(maxBytes / SEGMENTS);
  let offset = 0;
  let open: { descriptor: number; start: number } | undefined;

  function close(): void {
    if (open) closeSync(open.descriptor);
    open = undefined;
  }

  function rotate(): NonNullable<typeof open> {
    close();
    mkdirSync(dir, { recursive: true, mode: PRIVATE_DIR });
    const segments = listSegments(dir);
    const empty = segments.filter(({ start, end }) => start === end);
    const surplus = segments.filter((segment) => !empty.includes(segment)).slice(1, -(SEGMENTS - 2));
    for (const { path } of [...empty, ...surplus]) rmSync(path, { force: true });
    open = {
      descriptor: openSync(join(dir, `${String(offset).padStart(15, '0')}.log`), 'w', PRIVATE_FILE),
      start: offset,
    };
    return open;
  }

  function write(bytes: Buffer): void {
    const end = offset + bytes.length;
    try {
      while (offset < end) {
        const { descriptor, start } =
          open && offset - open.start < segmentBytes && fstatSync(open.descriptor).nlink > 0 ? open : rotate();
        offset += writeSync(
          descriptor,
          bytes,
          bytes.length - (end - offset),
          Math.min(end, start + segmentBytes) - offset,
        );
      }
    } catch (error) {
      // The command must not stall on a full disk. Readers see these bytes as a gap.
      if (!isDiskFault(error)) throw error;
      offset = end;
      markGap();
    }
  }

  // An empty file takes no room, and its name says how much output there has been.
  function markGap(): void {
    try {
      rotate();
    } catch (error) {
      if (!isDiskFault(error)) throw error;
    }
  }

  return { write, close };
}

function isDiskFault(error: unknown): boolean {
  return isUnusableFolder(error) || hasCode(error, 'EFBIG', 'EIO', 'ENOENT');
}

export function listSegments(dir: string): Segment[] {
  return (ifExistsSync(() => readdirSync(dir)) ?? []).sort().flatMap((name) => {
    const digits = SEGMENT_NAME.exec(name)?.[1];
    const size = digits && statSync(join(dir, name), { throwIfNoEntry: false })?.size;
    return typeof size === 'number'
      ? [{ path: join(dir, name), start: Number(digits), end: Number(digits) + size }]
      : [];
  });
}

export function logSize(dir: string): number {
  return listSegments(dir).at(-1)?.end ?? 0;
}

/** Up to `limit` bytes from `offset` on, and the offset that follows them. A gap reads as one line that says so. */
export function readLog(dir: string, offset: number, limit: number): { bytes: Buffer; next: number } {
  const pieces: Buffer[] = [];
  let next = offset;
  let room = limit;
  for (const segment of listSegments(dir)) {
    if (room <= 0) break;
    const from = Math.max(next, segment.start);
    const bytes = readSegment(segment, from, from + room);
    if (bytes.length === 0 && (segment.end > segment.start || from === next)) continue;
    if (from > next) pieces.push(Buffer.from(`\n[claude-safe: ${from - next} bytes of output were dropped here]\n`));
    pieces.push(bytes);
    room -= bytes.length;
    next = from + bytes.length;
  }
  return { bytes: Buffer.concat(pieces), next };
}

/** The offset at which the last `lines` lines start. */
export function tailOffset(dir: string, lines: number): number {
  const segments = listSegments(dir);
  const size = segments.at(-1)?.end ?? 0;
  let wanted = lines;
  if (wanted === 0) return size;
  for (const segment of segments.toReversed()) {
    for (let to = Math.min(segment.end, size - 1); to > segment.start; to -= 65_536) {
      const from = Math.max(segment.start, to - 65_536);
      const bytes = readSegment(segment, from, to);
      for (let at = bytes.length - 1; at >= 0; at--) if (bytes[at] === NEWLINE && --wanted === 0) return from + at + 1;
    }
  }
  return 0;
}

function readSegment({ path, start, end }: Segment, from: number, to: number): Buffer {
  const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(to, end) - from));
  // The keeper may have dropped the segment since it was listed.
  const descriptor = buffer.length > 0 ? ifExistsSync(() => openSync(path, 'r')) : undefined;
  if (descriptor === undefined) return Buffer.alloc(0);
  try {
    return buffer.subarray(0, readSync(descriptor, buffer, 0, buffer.length, from - start));
  } finally {
    closeSync(descriptor);
  }
}

/** As `readLog`, for text: the page starts and ends between characters, whatever `offset` and `limit` are. */
export function readLogText(dir: string, offset: number, limit: number): { text: string; start: number; next: number } {
  const between = (at: number): number => {
    const isInside = (back: number): boolean =>
      at > back && ((readLog(dir, at - back, 1).bytes[0] ?? 0) & 0xc0) === 0x80;
    return at - ([0, 1, 2].find((back) => !isInside(back)) ?? 3);
  };
  const start = between(offset);
  const { bytes, next: cutAt } = readLog(dir, start, limit);
  const next = Math.max(start, between(cutAt));
  return { text: bytes.toString('utf8', 0, bytes.length - (cutAt - next)), start, next };
}
