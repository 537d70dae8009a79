// Wording that both formats share.

import { stripVTControlCharacters } from 'node:util';
import { abbreviateHome } from '../system/fs/paths.ts';
import { count, formatBytes } from '../system/text/format.ts';
import { head, oneLine, shorten } from '../system/text/plain.ts';
import { pathWithin } from '../system/text/short-path.ts';
import type { Account } from './account.ts';
import type { Image, Item, Part } from './item.ts';
import type { Tally } from './tally.ts';

/** All that an export is written from. `secrets` gives the number replaced so far, and is absent without `--redact`. */
export type Contents = {
  account: Account;
  history: Pick<Tally, 'fill' | 'errors'>;
  items: AsyncIterable<Item>;
  secrets?(): number;
};

export function describeSecrecy({ secrets }: Contents): string {
  return secrets
    ? 'Secrets are replaced by numbered marks, and images are left out. No scan finds everything.'
    : 'This file may hold secrets: it has whatever was typed, read or printed in the session.';
}

export function describeRedaction(secrets: number): string {
  return `Replaced ${count(secrets, 'secret')}. No scan finds everything, so read it before you share it.`;
}

export function describeCut({ cut = 0, ref }: Part, sessionId: string): string {
  return `[… ${count(cut, 'character')} cut; export --full and claude-safe show ${sessionId.slice(0, 8)} --at ${ref} have them …]`;
}

export function describeAbsentImage({ bytes }: Image): string {
  return `An image of ${formatBytes(bytes)} is left out. The transcript has it.`;
}

export function heading(text: string, limit = 160): string {
  return shorten(oneLine(head(text, 1000)), limit);
}

export function shortPath(path: string, { cwd }: Account): string {
  return oneLine(abbreviateHome(pathWithin(path, cwd)));
}

/** The start of each line of a patch or a listing says what it is, so after a cut they go on at the next line. */
export function withWholeLines(part: Part): Part {
  const { form, cut, end = '' } = part;
  if (!cut || (form !== 'patch' && form !== 'listing')) return part;
  const skipped = end.indexOf('\n') + 1;
  return { ...part, cut: cut + skipped, end: skipped > 0 || form === 'listing' ? end.slice(skipped) : ` ${end}` };
}

/** Removes a terminal's escape sequences, such as those that move the cursor. */
export function withoutEscapes(text: string): string {
  return text.includes('\x1b') ? stripVTControlCharacters(text) : text;
}

/** In UTC, since a file is read elsewhere and later. */
export function timeOf(at: string | null | undefined): string {
  const time = Date.parse(at ?? '');
  return time ? `${new Date(time).toISOString().slice(0, 16).replace('T', ' ')} UTC` : '';
}
