import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { isObject } from '../../system/fs/json-file.ts';
import { readLines } from '../../system/fs/lines.ts';
import { readRange, withFile } from '../../system/fs/ranges.ts';
import { compareText } from '../../system/text/plain.ts';
import { abridge } from './abridge.ts';
import {
  hasContent,
  isBoundary,
  isChained,
  parseLine,
  parseRecord,
  type TranscriptRecord,
  withParent,
} from './records.ts';
import { isWholeRecord, salvage } from './salvage.ts';

/**
 * The fullest history that these files, oldest first, add up to. The first version of a record wins, so a blanked
 * row never replaces a good one. Lines come out byte for byte, but for the one that joins a later part to the rest.
 * Each line is valid until the next.
 */
export async function* joinFiles(paths: string[], endOfLast?: number): AsyncGenerator<Buffer> {
  const [first, ...later] = paths.filter((path) => existsSync(path));
  if (!first) return;
  if (later.length === 0) return yield* linesOf(first, false, endOfLast);
  const earlier = new Map<string, number>();
  let tip: string | undefined;
  for (const path of [first, ...later]) {
    const here = new Map<string, number>();
    let isJoined = path === first;
    for await (const line of linesOf(path, path !== first, path === later.at(-1) ? endOfLast : undefined)) {
      const record = parseRecord(abridge(line));
      const key = record?.uuid ?? meaningOf(line);
      const occurrence = (here.get(key) ?? 0) + 1;
      here.set(key, occurrence);
      if (occurrence <= (earlier.get(key) ?? 0)) continue;
      if (!isChained(record)) {
        yield line;
        continue;
      }
      yield !isJoined && tip && !here.has(tip) && startsAfresh(record, earlier, here) ? withParent(line, tip) : line;
      isJoined = true;
      tip = record.uuid;
    }
    for (const [key, times] of here) earlier.set(key, Math.max(times, earlier.get(key) ?? 0));
  }
}

/**
 * As `joinFiles`, but each record comes in its latest version that has any content. This is what a model may be shown:
 * the user may have masked a secret in the transcript.
 */
export function joinAsTheyStand(paths: string[]): AsyncGenerator<Buffer> {
  const existing = paths.filter((path) => existsSync(path));
  const [only] = existing;
  // Each generator that a line passes through costs time, and nearly every session has one file.
  return only && existing.length === 1 ? linesOf(only, false) : withLatestVersions(existing);
}

async function* withLatestVersions(existing: string[]): AsyncGenerator<Buffer> {
  const present = new Map<string, { path: string; start: number; end: number }>();
  for (const path of existing.slice(1)) {
    for await (const { bytes, offset } of readLines(path)) {
      const record = parseRecord(abridge(bytes));
      const place = { path, start: offset, end: offset + bytes.length };
      if (record && hasContent(record)) present.set(record.uuid ?? meaningOf(bytes), place);
    }
  }
  for await (const line of joinFiles(existing)) {
    const id = parseRecord(abridge(line))?.uuid;
    const place = present.get(id ?? meaningOf(line));
    if (place) yield await withFile(open(place.path, 'r'), (file) => readRange(file, place.start, place.end));
    // A line with no id, such as a title, cannot be told from its own edited form.
    else if (id) yield line;
  }
}

// A live session names a lost row as the parent, from memory. One resumed from the damaged file knows no such row.
function startsAfresh(record: TranscriptRecord, earlier: Map<string, number>, here: Map<string, number>): boolean {
  const parent = record.parentUuid;
  return parent ? here.has(parent) || !earlier.has(parent) : !isBoundary(record);
}

async function* linesOf(path: string, onlyWhole: boolean, end?: number): AsyncGenerator<Buffer> {
  for await (const { bytes, complete } of readLines(path, { end })) {
    if (!complete || bytes.includes(0) || (onlyWhole && !isWholeRecord(bytes))) yield* salvage(bytes);
    else yield bytes;
  }
}

/** The same for lines that differ only in spacing, escapes, line ends or the order of keys. */
export function meaningOf(line: Buffer): string {
  const sorted = (_key: string, value: unknown): unknown =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => compareText(a, b))) : value;
  return hash('sha1', JSON.stringify(parseLine(line), sorted) ?? line, 'base64');
}
