import { diffLines } from 'diff';
import type { Edit } from './segment.ts';

/** Beyond this many changed lines, finding the edits takes longer than sending the file. */
const MOST_CHANGED_LINES = 2000;

/** The edits that turn `before` into `after`. Undefined if the two have too little in common. */
export function findEdits(before: string, after: string): Edit[] | undefined {
  const parts = diffLines(before, after, { maxEditLength: MOST_CHANGED_LINES });
  let at = 0;
  return parts?.flatMap(({ added, removed, value }): Edit[] => {
    if (added) return [[at, at, value]];
    at += value.length;
    return removed ? [[at - value.length, at, '']] : [];
  });
}

/** Undefined if the edits are out of order. */
export function applyEdits(before: string, edits: Edit[]): string | undefined {
  let after = '';
  let at = 0;
  for (const [start, end, text] of edits) {
    if (start < at || end < start) return undefined;
    after += before.slice(at, start) + text;
    at = end;
  }
  return after + before.slice(at);
}
