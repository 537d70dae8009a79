// A segment is age(gzip(one line of JSON, then bytes of the transcript)). The transcript stands raw after the line so
// that standard tools can recover it. docs/replica.md describes the format.

import { isUtf8 } from 'node:buffer';
import { gunzipSync, gzipSync } from 'node:zlib';
import * as z from 'zod/mini';
import { FORMAT_VERSION, parseStored } from '../store/format.ts';
import { hasCode, SafeError } from '../system/errors.ts';
import { NEWLINE } from '../system/fs/lines.ts';
import { generationOf, isReplicated } from './contents.ts';
import { isForAnotherKey } from './keys.ts';
import type { ListedSegment } from './names.ts';
import type { Replica } from './replica.ts';

/** The most content that one segment carries. It bounds the memory of a push and of a pull. */
export const SEGMENT_BYTES = 1024 * 1024;
/** No segment of ours comes near this size, either stored or unpacked. */
const LARGEST_BYTES = 64 * 1024 * 1024;

const offset = z.int().check(z.nonnegative());
const path = z.string().check(z.refine(isReplicated));

const changeSchema = z.object({
  path,
  /** Where the new bytes go: at the file's end, or at 0 to replace it. */
  at: offset,
  /** The bytes are in one of these two. With neither, they are the rest of the segment. */
  text: z.optional(z.string()),
  base64: z.optional(z.string()),
  /** Instead of new bytes, for a list: each is a start, an end, and the text that replaces what lay between them. */
  edits: z.optional(z.array(z.tuple([offset, offset, z.string()]))),
  /** Of the whole file after this change. */
  sha256: z.string(),
});

const headerSchema = z.object({
  /** The segment's own key, so that one cannot pass for another. */
  key: z.string(),
  about: z.object({ title: z.string(), cwd: z.optional(z.string()), host: z.string() }),
  changes: z.array(changeSchema),
  removed: z.array(path),
});

export type About = z.infer<typeof headerSchema>['about'];
export type Edit = [start: number, end: number, text: string];
export type Change = { path: string; at: number; sha256: string } & ({ bytes: Buffer } | { edits: Edit[] });
/** At most one of the changes is to the transcript. */
export type Segment = { key: string; about: About; changes: Change[]; removed: string[] };

/** The segment compressed, and not yet encrypted. */
export function packSegment({ changes, ...header }: Segment): Uint8Array {
  const transcript: Buffer[] = [];
  const described = changes.map((change) => {
    if ('edits' in change) return change;
    const { bytes, ...rest } = change;
    if (generationOf(change.path) === undefined)
      return isUtf8(bytes) ? { ...rest, text: bytes.toString() } : { ...rest, base64: bytes.toString('base64') };
    transcript.push(bytes);
    return rest;
  });
  const line = `${JSON.stringify({ formatVersion: FORMAT_VERSION, ...header, changes: described })}\n`;
  return gzipSync(Buffer.concat([Buffer.from(line), ...transcript]));
}

/** Fetches and decrypts a segment. It stays compressed, so that many can wait in memory. */
export async function fetchSegment({ store, privateKey }: Replica, listed: ListedSegment): Promise<Uint8Array> {
  const key = await privateKey();
  if (listed.bytes > LARGEST_BYTES) throw damaged(listed, 'is far too large');
  const sealed = await store.get(listed.key);
  if (!sealed) throw damaged(listed, 'is missing');
  return key.decrypt(sealed).catch((cause: unknown) => {
    if (!isForAnotherKey(cause)) throw damaged(listed, 'is damaged', cause);
    throw new SafeError('WRONG_KEY', `The key in ${key.file} does not open segment ${listed.key} of the replica.`, {
      hint: 'Set replicaIdentityFile to the private key that the session was encrypted for.',
    });
  });
}

export function unpackSegment(packed: Uint8Array, listed: ListedSegment): Segment {
  try {
    const plain = gunzipSync(packed, { maxOutputLength: LARGEST_BYTES });
    const end = plain.indexOf(NEWLINE);
    const header = parseStored(`Segment ${listed.key}`, plain.toString('utf8', 0, end), headerSchema);
    if (header.key !== listed.key) throw new Error(`It was written as ${header.key}.`);
    return { ...header, changes: header.changes.map((change) => withBytes(change, plain.subarray(end + 1))) };
  } catch (cause) {
    throw hasCode(cause, 'NEWER_FORMAT') ? cause : damaged(listed, 'is damaged', cause);
  }
}

export function damaged({ key }: ListedSegment, fault: string, cause?: unknown): SafeError {
  return new SafeError('DAMAGED_SEGMENT', `Segment ${key} of the replica ${fault}.`, { cause });
}

function withBytes({ text, base64, edits, ...change }: z.infer<typeof changeSchema>, rest: Buffer): Change {
  if (edits) return { ...change, edits };
  if (base64 !== undefined) return { ...change, bytes: Buffer.from(base64, 'base64') };
  return { ...change, bytes: text === undefined ? rest : Buffer.from(text) };
}
