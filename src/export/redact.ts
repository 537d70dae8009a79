// Makes an export safer to share: secrets become numbered marks, images go, and the home folder becomes ~.

import { literally } from '../system/text/query.ts';
import type { Item } from './item.ts';
import { isBlock } from './item.ts';
import type { Span } from './secrets.ts';
import { findSecrets } from './secrets.ts';
import { withoutEscapes } from './text.ts';

/** A piece of a secret beside an earlier cut is recognised if it is this long. */
const FRAGMENT = 8;
/** A brief, a title and a long tool result are already cut when they reach us, and the cut may go through a secret. */
const BEFORE_A_CUT = /…|\n\[…|\.\.\.|$/g;
const AFTER_A_CUT = /…(\]\n)?/g;
const LONGEST_SECRET = 2000;
/** V8 refuses a regular expression that is too large. */
const SECRETS_IN_A_PATTERN = 200;

export class Redactor {
  /** The number of each secret. */
  private readonly numbers = new Map<string, number>();
  /** The secrets that are replaced wherever they appear, with the owner of each. */
  private readonly known = new Map<string, string>();
  private search: { patterns: RegExp[]; byStart: Map<string, string[]>; byEnd: Map<string, string[]> } | undefined;
  private readonly home: RegExp | undefined;

  constructor(homes: string[]) {
    // Claude Code also names folders after a path, with a dash for each slash.
    const forms = homes
      .filter((home) => home.length > 1)
      .flatMap((home) => [
        String.raw`(?:(?<![\w.~])|(?<=\\[nt]|\[[\d;]*m))${literally(home)}(?![.-]?\w)`,
        `(?<=/)${home.replace(/[^a-zA-Z\d]/g, '-')}(?=-)`,
      ]);
    this.home = forms.length > 0 ? new RegExp(forms.join('|'), 'g') : undefined;
  }

  /** How many different secrets have been found. */
  get count(): number {
    return this.numbers.size;
  }

  /** A password is recognised only where it is assigned. So all is read once, to replace it elsewhere too, even earlier. */
  async learnFrom(items: AsyncIterable<Item>): Promise<void> {
    for await (const item of items) mapTexts(item, (text) => this.learn(text));
  }

  async *items(items: AsyncIterable<Item>): AsyncGenerator<Item> {
    for await (const item of items) {
      mapTexts(item, (text) => this.text(text));
      for (const image of (isBlock(item) && item.images) || []) image.base64 = undefined;
      yield item;
    }
  }

  /** A copy of a JSON value with every string in it redacted. */
  value<T>(value: T): T {
    return JSON.parse(JSON.stringify(value), (_name, field) => (typeof field === 'string' ? this.text(field) : field));
  }

  text(original: string): string {
    // A colour code can stand in the middle of a secret, as in the output of grep. Such text loses its colours.
    const plain = withoutEscapes(original);
    const redacted = this.replaceSecrets(plain);
    const text = redacted === plain && plain !== original ? this.replaceSecrets(original) : redacted;
    return this.home ? text.replace(this.home, '~') : text;
  }

  private learn(original: string): string {
    const text = withoutEscapes(original);
    for (const { start, end, owner } of merged(findSecrets(text))) {
      const secret = text.slice(start, end);
      if (isUnmistakable(secret) && !this.known.has(secret)) {
        this.known.set(secret, owner ?? secret);
        this.search = undefined;
      }
    }
    return original;
  }

  private replaceSecrets(text: string): string {
    let [result, copied] = ['', 0];
    for (const { start, end, owner = text.slice(start, end) } of merged([
      ...this.findKnown(text),
      ...findSecrets(text),
    ])) {
      if (!this.numbers.has(owner)) this.numbers.set(owner, this.numbers.size + 1);
      result += `${text.slice(copied, start)}[REDACTED-${this.numbers.get(owner)}]`;
      copied = end;
    }
    return result + text.slice(copied);
  }

  private findKnown(text: string): Span[] {
    if (this.known.size === 0) return [];
    this.search ??= prepareSearch([...this.known.keys()]);
    const { patterns, byStart, byEnd } = this.search;
    const spans: Span[] = [];
    const add = (start: number, end: number, secret: string | undefined): void => {
      if (secret) spans.push({ start, end, owner: this.known.get(secret) });
    };
    for (const pattern of patterns)
      for (const { 0: secret, index } of text.matchAll(pattern)) add(index, index + secret.length, secret);
    for (const { index: end } of text.matchAll(BEFORE_A_CUT))
      for (
        let start = end - FRAGMENT;
        start >= Math.max(0, end - LONGEST_SECRET) && !/\s/.test(text[start] ?? '');
        start--
      )
        add(
          start,
          end,
          byStart.get(text.slice(start, start + FRAGMENT))?.find((secret) => secret.startsWith(text.slice(start, end))),
        );
    for (const { 0: mark, index } of text.matchAll(AFTER_A_CUT))
      for (
        let start = index + mark.length, end = start + FRAGMENT;
        end <= start + LONGEST_SECRET && /\S/.test(text[end - 1] ?? '');
        end++
      )
        add(
          start,
          end,
          byEnd.get(text.slice(end - FRAGMENT, end))?.find((secret) => secret.endsWith(text.slice(start, end))),
        );
    return spans;
  }
}

function prepareSearch(secrets: string[]): NonNullable<Redactor['search']> {
  const longestFirst = secrets.toSorted((a, b) => b.length - a.length);
  const patterns: RegExp[] = [];
  for (let at = 0; at < secrets.length; at += SECRETS_IN_A_PATTERN)
    patterns.push(
      new RegExp(
        longestFirst
          .slice(at, at + SECRETS_IN_A_PATTERN)
          .map(literally)
          .join('|'),
        'g',
      ),
    );
  const groupBy = (keyOf: (secret: string) => string): Map<string, string[]> => {
    const groups = new Map<string, string[]>();
    for (const secret of secrets) groups.set(keyOf(secret), [...(groups.get(keyOf(secret)) ?? []), secret]);
    return groups;
  };
  return {
    patterns,
    byStart: groupBy((secret) => secret.slice(0, FRAGMENT)),
    byEnd: groupBy((secret) => secret.slice(-FRAGMENT)),
  };
}

/** A password such as "postgres" is also an ordinary word, and is replaced only where it is used as a password. */
function isUnmistakable(secret: string): boolean {
  return secret.length >= 12 || (secret.length >= 6 && /[A-Za-z]/.test(secret) && /[\d!@#$%^&*]/.test(secret));
}

/** Joins the spans that overlap. */
function merged(spans: Span[]): Span[] {
  const joined: Span[] = [];
  for (const span of spans.sort((a, b) => a.start - b.start || b.end - a.end)) {
    const last = joined.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else joined.push({ ...span });
  }
  return joined;
}

/** Replaces, in place, each text of an item that comes from the session. */
function mapTexts(item: Item, change: (text: string) => string): void {
  if (item.kind === 'open') item.title = change(item.title);
  if (!isBlock(item)) return;
  for (const field of ['label', 'subject', 'path', 'changedFile'] as const)
    if (item[field]) item[field] = change(item[field]);
  for (const part of item.parts) part.text = change(part.text);
}
