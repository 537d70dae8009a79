import { usageError } from '../errors.ts';
import { formatNumber } from './format.ts';
import { oneLine } from './plain.ts';

export type Match = {
  excerpt: string /** From 0 to 1, which is for the query just as it was typed. */;
  closeness: number;
};

export type Query = {
  match(text: string): Match | undefined;
  /** A quick look at encoded JSON: false means that no string in it matches. */
  mayMatchJson(json: string): boolean;
};

/** No more places of one term are looked at, so that a log of one word costs no more than other text. */
const MOST_PLACES = 200;
/** A query becomes a regular expression, and V8 cannot compile a very long one. */
const LONGEST_QUERY = 1000;

/** Finds text that has all the words of `typed` in any order, and each quoted phrase as it stands. Case is ignored. */
export function createQuery(typed: string, { around }: { around: number }): Query {
  if (typed.length > LONGEST_QUERY)
    throw usageError(
      `The query has ${formatNumber(typed.length)} characters, and may have ${formatNumber(LONGEST_QUERY)} at most.`,
      'Search for a few of its rarest words.',
    );
  const quoted = [...typed.matchAll(/(?<!\S)["“]([^"“”]*[^"“”\s][^"“”]*)["”](?!\S)|\S+/g)];
  const terms = quoted.map(([word, phrase]) => (phrase ?? word).trim());
  const patterns = terms.map(toPattern);
  const whole = toPattern(terms.join(' '));
  // JSON may spell any other character as an escape, so only these can be looked for as they are.
  const plainRuns = (typed.match(/[\w.-]+/g) ?? []).map((run) => new RegExp(literally(run), 'i'));
  return {
    mayMatchJson: (json) => plainRuns.every((run) => run.test(json)),
    match(text) {
      if (!patterns.every((pattern) => text.search(pattern) !== -1)) return undefined;
      const exact = shortestSpan(text, [whole]);
      const [start, end] = exact ?? shortestSpan(text, patterns) ?? [0, 0];
      const slack = end - start - terms.join(' ').length;
      const stop = Math.min(end, start + 2 * around) + around;
      const from = Math.max(0, start - around);
      return {
        excerpt: `${from > 0 ? '…' : ''}${oneLine(text.slice(from, stop))}${stop < text.length ? '…' : ''}`,
        closeness: exact ? 1 : 0.7 / (1 + Math.max(0, slack) / around),
      };
    },
  };
}

/** The shortest stretch of `text` that has a match of every pattern. */
function shortestSpan(text: string, patterns: RegExp[]): [number, number] | undefined {
  const places: { term: number; start: number; end: number }[] = [];
  for (const [term, pattern] of patterns.entries()) {
    let left = MOST_PLACES;
    for (const { index, 0: found } of text.matchAll(pattern)) {
      places.push({ term, start: index, end: index + found.length });
      if (--left === 0) break;
    }
  }
  const latest = new Map<number, number>();
  let best: [number, number] | undefined;
  for (const { term, start, end } of places.sort((a, b) => a.start - b.start)) {
    latest.set(term, start);
    const first = Math.min(...latest.values());
    if (latest.size === patterns.length && (!best || end - first < best[1] - best[0])) best = [first, end];
  }
  return best;
}

function toPattern(phrase: string): RegExp {
  return new RegExp(phrase.split(/\s+/).map(literally).join('\\s+'), 'giu');
}

/** The source of a regular expression that matches just this text. */
export function literally(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
}
