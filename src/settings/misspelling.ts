import { distance } from 'fastest-levenshtein';

/** Whether two edits or fewer, apart from case and separators, turn `written` into `known`. */
export function isMisspelling(written: string, known: string): boolean {
  const plain = (word: string): string => word.toLowerCase().replace(/[-_ ]/g, '');
  return distance(plain(written), plain(known)) <= 2;
}
