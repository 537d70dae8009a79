import { appendFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import pLimit from 'p-limit';
import { makePrivateDir, PRIVATE_FILE } from '../system/fs/durable.ts';
import type { OutputTap, Size } from './child.ts';

const FLUSH_MS = 200;
/** Output beyond this, while the disk is behind, is dropped rather than allowed to slow the screen or fill memory. */
const BACKLOG_BYTES = 16 * 1024 * 1024;
/** Chunks this close in time share one event. */
const MERGE_MS = 5;
const MERGE_BYTES = 64 * 1024;
/** The cap is split into parts, and the oldest part goes when a new one starts. */
const PARTS = 4;

export type Recording = OutputTap & {
  /** Output waits in memory until the first call. A later call starts a new file. */
  writeTo(dir: string, onFault: (error: unknown) => void, onWritten?: () => void): void;
  close(): Promise<void>;
};

type Event = { at: number } & ({ chunks: Buffer[]; bytes: number } | { size: Size } | { note: string });
type Part = { path: string; startedAt: number; bytes: number };

export function isRecordingName(name: string): boolean {
  return /^\d{8}T\d{6}Z-[\w-]+-\d+\.(cast|log)$/.test(name);
}

/** Records output as asciicast v2, or as a plain log. Keys are never recorded. */
export function createRecording(options: { format: 'cast' | 'log'; runId: string; maxBytes: number }): Recording {
  const { format, runId, maxBytes } = options;
  const partBytes = maxBytes / PARTS;
  const oneAtATime = pLimit(1);
  const decoder = new StringDecoder('utf8');
  let target: { dir: string; onFault(error: unknown): void; onWritten?(): void } | undefined;
  let events: Event[] = [];
  let backlog = 0;
  let dropped = 0;
  let timer: NodeJS.Timeout | undefined;
  let size: Size = { columns: 80, rows: 24 };
  let parts: Part[] = [];
  let partNumber = 0;

  function output(bytes: Buffer): void {
    if (backlog > BACKLOG_BYTES) {
      dropped += bytes.length;
      return;
    }
    const at = performance.now();
    const last = events.at(-1);
    backlog += bytes.length;
    if (last && 'chunks' in last && at - last.at < MERGE_MS && last.bytes < Math.min(MERGE_BYTES, partBytes / 8)) {
      last.chunks.push(bytes);
      last.bytes += bytes.length;
    } else events.push({ at, chunks: [bytes], bytes: bytes.length });
    if (target) timer ??= setTimeout(flush, FLUSH_MS);
  }

  function flush(): Promise<void> {
    clearTimeout(timer);
    timer = undefined;
    if (!target) return Promise.resolve();
    const { dir, onFault, onWritten } = target;
    const batch =
      dropped > 0 ? [...events, { at: performance.now(), note: `${dropped} bytes were not recorded` }] : events;
    const taken = batch.reduce((sum, event) => sum + ('bytes' in event ? event.bytes : 0), 0);
    events = [];
    dropped = 0;
    return oneAtATime(async () => {
      try {
        await write(dir, batch);
        if (batch.length > 0) onWritten?.();
      } catch (error) {
        // The part may end in half a line, or be gone with its folder.
        const last = parts.at(-1);
        if (last) last.bytes = Number.POSITIVE_INFINITY;
        onFault(error);
      }
      backlog -= taken;
    });
  }

  async function write(dir: string, batch: Event[]): Promise<void> {
    for (const event of batch) {
      if ('size' in event) size = event.size;
      let part = parts.at(-1);
      const needed = 'bytes' in event ? event.bytes : 0;
      if (!part?.path.startsWith(`${dir}/`) || part.bytes + needed > partBytes) part = await startPart(dir, event.at);
      await append(part, encode(event, part));
    }
  }

  async function startPart(dir: string, at: number): Promise<Part> {
    await makePrivateDir(dir);
    const now = new Date(performance.timeOrigin + at);
    const name = `${now.toISOString().replace(/[-:]|\.\d+/g, '')}-${runId}-${++partNumber}.${format}`;
    const part = { path: join(dir, name), startedAt: at, bytes: 0 };
    const header = { version: 2, width: size.columns, height: size.rows, timestamp: Math.floor(now.getTime() / 1000) };
    if (format === 'cast') await append(part, `${JSON.stringify(header)}\n`);
    parts = [...parts.filter(({ path }) => path.startsWith(`${dir}/`)), part];
    const oldest = parts.length > PARTS ? parts.shift() : undefined;
    if (oldest) {
      await rm(oldest.path, { force: true });
      await append(
        part,
        encode({ at, note: 'the oldest part of this recording was dropped to keep it under its cap' }, part),
      );
    }
    return part;
  }

  function encode(event: Event, part: Part): string | Buffer {
    if (format === 'log')
      return 'chunks' in event
        ? Buffer.concat(event.chunks)
        : 'note' in event
          ? `\n[claude-safe: ${event.note}]\n`
          : '';
    const line = (code: string, data: string): string =>
      `${JSON.stringify([Math.round(event.at - part.startedAt) / 1000, code, data])}\n`;
    if ('chunks' in event) return line('o', decoder.write(Buffer.concat(event.chunks)));
    return 'size' in event ? line('r', `${size.columns}x${size.rows}`) : line('m', event.note);
  }

  return {
    output,
    resize: (newSize) => events.push({ at: performance.now(), size: newSize }),
    writeTo(dir, onFault, onWritten) {
      if (target) void flush();
      target = { dir, onFault, onWritten };
      void flush();
    },
    close: flush,
  };
}

async function append(part: Part, data: string | Buffer): Promise<void> {
  await appendFile(part.path, data, { mode: PRIVATE_FILE });
  part.bytes += Buffer.byteLength(data);
}
