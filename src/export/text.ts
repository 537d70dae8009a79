import { diffLines } from 'diff';
import type { Edit } from '../claude/transcript/tool-calls.ts';
import type { Wording } from './overview.ts';

export const SECRETS_WARNING = 'This file may hold secrets: it has whatever was typed, read or printed in the session.';

/** A diff of more changed lines than this is shown as a whole replacement. */
const MOST_CHANGES = 2000;

/** An edit as lines that start with +, - or a space. */
export function diffOf({ before, after }: Edit): string[] {
  const changes = diffLines(before, after, { maxEditLength: MOST_CHANGES, ignoreNewlineAtEof: true }) ?? [
    { removed: true, added: false, value: before },
    { removed: false, added: true, value: after },
  ];
  return changes.flatMap(({ added, removed, value }) =>
    value
      .replace(/\n$/, '')
      .split('\n')
      .map((line) => `${added ? '+' : removed ? '-' : ' '}${line}`),
  );
}

/** In UTC, since a file is read elsewhere and later. */
export function timeOf(at: string | null | undefined): string {
  return Date.parse(at ?? '') ? `${new Date(at ?? '').toISOString().slice(0, 16).replace('T', ' ')} UTC` : '';
}

export const IN_EXPORTS: Wording = { when: timeOf, most: 12 };
