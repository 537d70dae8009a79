import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readLines } from '../../system/fs/lines.ts';
import { abridge } from './abridge.ts';
import { isBoundary, isChained, isMessage, parseRecord, type TranscriptRecord, withParent } from './records.ts';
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
      const key = record?.uuid ?? fingerprint(line);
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

/**
 * How many messages of the `earlier` files are missing from the `present` one, or differ there. `isOneOpenReply`
 * says that they are the rows of one unfinished reply, which Claude Code itself removes when a stream fails.
 */
export async function findLoss(
  earlier: string[],
  present: string,
): Promise<{ messages: number; isOneOpenReply: boolean }> {
  const kept = new Set<string>();
  for await (const line of joinFiles([present])) kept.add(fingerprint(line));
  let messages = 0;
  let isFollowed = false;
  const replies = new Set<string | undefined>();
  for await (const line of joinFiles(earlier)) {
    const isKept = kept.has(fingerprint(line));
    const record = isKept && messages === 0 ? undefined : parseRecord(abridge(line));
    if (!isMessage(record)) continue;
    isFollowed ||= isKept;
    if (isKept) continue;
    messages++;
    replies.add(record?.type === 'assistant' && !record.message?.stop_reason ? record.message?.id : undefined);
  }
  return { messages, isOneOpenReply: !isFollowed && replies.size === 1 && !replies.has(undefined) };
}

function fingerprint(line: Buffer): string {
  return hash('sha1', line, 'base64');
}
