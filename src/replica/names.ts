// A segment's name says which segment it follows. A listing therefore shows a session's whole history, with its gaps
// and forks, to a machine that has no private key. No two writers can choose the same name, so nothing is ever
// overwritten, and the store need not support conditional writes.

import { isSessionId } from '../claude/session-id.ts';
import type { StoredObject } from './stores/store.ts';

export type SegmentName = {
  /** Counts from 1 along a branch. */
  number: number;
  /** Random, and new for each process that writes. */
  writer: string;
  /** The writer of the segment before. */
  parent: string;
  /** The generation of the transcript that the segment has bytes of, if it has any. */
  generation: number | undefined;
  /** Those bytes are only what Claude Code writes when a session is opened or closed. */
  isIdle?: boolean;
};

/** `bundle` is the one that starts with this segment, if there is one. */
export type ListedSegment = SegmentName & StoredObject & { sessionId: string; name: string; bundle?: ListedBundle };

/** A second copy of the segments from `first` to `last` of one writer, in one object. */
export type ListedBundle = StoredObject & { sessionId: string; writer: string; first: number; last: number };

export const NO_PARENT = '0000000000';

const NAME = /^(\d{8})-([0-9a-f]{10})-([0-9a-f]{10})\.(?:(idle\.)?transcript-([1-9]\d*)|files)\.gz\.age$/;
const BUNDLE_KEY = /^([^/]+)\/(\d{8})-(\d{8})-([0-9a-f]{10})\.bundle\.age$/;

export function formatName({ number, writer, parent, generation, isIdle }: SegmentName): string {
  const content = generation === undefined ? 'files' : `${isIdle ? 'idle.' : ''}transcript-${generation}`;
  return `${padded(number)}-${writer}-${parent}.${content}.gz.age`;
}

export function formatBundleName({ number, writer }: SegmentName, segments: number): string {
  return `${padded(number)}-${padded(number + segments - 1)}-${writer}.bundle.age`;
}

export function parseName(name: string): SegmentName | undefined {
  const [, number, writer, parent, idle, generation] = NAME.exec(name) ?? [];
  if (!writer || !parent) return undefined;
  return {
    number: Number(number),
    writer,
    parent,
    generation: generation ? Number(generation) : undefined,
    isIdle: idle !== undefined,
  };
}

/** Whether the segment takes the conversation further. */
export function holdsWork({ generation, isIdle }: SegmentName): boolean {
  return generation !== undefined && !isIdle;
}

/** Whatever else lies in the store is not ours, and is passed over. */
export function segmentsAmong(objects: StoredObject[]): ListedSegment[] {
  const bundles = new Map(
    bundlesAmong(objects).map((each) => [`${each.sessionId}/${each.first}-${each.writer}`, each]),
  );
  return objects.flatMap((object) => {
    const [sessionId = '', name = '', ...deeper] = object.key.split('/');
    const parsed = isSessionId(sessionId) && deeper.length === 0 ? parseName(name) : undefined;
    if (!parsed) return [];
    const bundle = bundles.get(`${sessionId}/${parsed.number}-${parsed.writer}`);
    return { ...object, ...parsed, sessionId, name, bundle };
  });
}

export function bundlesAmong(objects: StoredObject[]): ListedBundle[] {
  return objects.flatMap((object) => {
    const [, sessionId, first, last, writer] = BUNDLE_KEY.exec(object.key) ?? [];
    return sessionId && writer ? { ...object, sessionId, writer, first: Number(first), last: Number(last) } : [];
  });
}

function padded(number: number): string {
  return String(number).padStart(8, '0');
}
