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

export type ListedSegment = SegmentName & StoredObject & { sessionId: string; name: string };

export const NO_PARENT = '0000000000';

const NAME = /^(\d{8})-([0-9a-f]{10})-([0-9a-f]{10})\.(?:(idle\.)?transcript-([1-9]\d*)|files)\.gz\.age$/;

export function formatName({ number, writer, parent, generation, isIdle }: SegmentName): string {
  const content = generation === undefined ? 'files' : `${isIdle ? 'idle.' : ''}transcript-${generation}`;
  return `${String(number).padStart(8, '0')}-${writer}-${parent}.${content}.gz.age`;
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
  return objects.flatMap((object) => {
    const [sessionId = '', name = '', ...deeper] = object.key.split('/');
    const parsed = isSessionId(sessionId) && deeper.length === 0 ? parseName(name) : undefined;
    return parsed ? { ...object, ...parsed, sessionId, name } : [];
  });
}
