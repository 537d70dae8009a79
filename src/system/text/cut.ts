import { count } from './format.ts';
import { head } from './plain.ts';

/** Where `cut` is set, that many characters are missing between `text` and `end`. */
export type Words = { text: string; cut?: number; end?: string };

export function wholeLength({ text, cut = 0, end = '' }: Words): number {
  return text.length + cut + end.length;
}

/** Keeps `limit` characters at most, half from each end. */
export function cutInTheMiddle(words: Words, limit: number): Words {
  const { text, cut, end = '' } = words;
  if (text.length + end.length <= limit) return { text, cut, end: words.end };
  const first = head(text, Math.ceil(limit / 2));
  const rest = cut ? end : text;
  const last = rest.slice(Math.max(0, rest.length - Math.floor(limit / 2))).replace(/^[\udc00-\udfff]/, '');
  return { text: first, cut: wholeLength(words) - first.length - last.length, end: last };
}

/** `where` completes the mark of a cut, and says where the rest is. */
export function withCutMarked({ text, cut, end = '' }: Words, where: string): string {
  return cut ? `${text}\n[… ${count(cut, 'character')} cut; ${where} …]\n${end}` : text;
}
