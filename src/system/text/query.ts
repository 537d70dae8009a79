import { oneLine } from './plain.ts';

export type Query = {
  match(text: string): { excerpt: string; isExact: boolean } | undefined;
  /** A quick look at encoded JSON: false means that no string in it matches. */
  mayMatchJson(json: string): boolean;
};

/** Finds `phrase` as plain text, ignoring case. With `loosely`, text that has all its words matches too. */
export function createQuery(phrase: string, { around, loosely = false }: { around: number; loosely?: boolean }): Query {
  const words = phrase.trim().split(/\s+/);
  const exact = new RegExp(words.map(literally).join('\\s+'), 'iu');
  const each = words.map((word) => new RegExp(literally(word), 'iu'));
  // JSON may spell any other character as an escape, so only these can be looked for as they are.
  const plainRuns = (phrase.match(/[\w.-]+/g) ?? []).map((run) => new RegExp(literally(run), 'i'));
  return {
    mayMatchJson: (json) => plainRuns.every((run) => run.test(json)),
    match(text) {
      const exactly = exact.exec(text);
      const found = exactly ?? (loosely && each.every((word) => word.test(text)) ? each[0]?.exec(text) : undefined);
      if (!found) return undefined;
      const start = Math.max(0, found.index - around);
      const end = found.index + found[0].length + around;
      const excerpt = `${start > 0 ? '…' : ''}${oneLine(text.slice(start, end))}${end < text.length ? '…' : ''}`;
      return { excerpt, isExact: exactly !== null };
    },
  };
}

function literally(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
}
