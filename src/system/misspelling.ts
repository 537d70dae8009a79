/** Whether two edits or fewer, apart from case and separators, turn `written` into `known`. */
export function isMisspelling(written: string, known: string): boolean {
  const plain = (word: string): string => word.toLowerCase().replace(/[-_ ]/g, '');
  return isWithin(plain(written), plain(known), 2);
}

function isWithin(a: string, b: string, edits: number): boolean {
  if (!a || !b) return a.length + b.length <= edits;
  const [restA, restB] = [a.slice(1), b.slice(1)];
  if (a[0] === b[0]) return isWithin(restA, restB, edits);
  return (
    edits > 0 && (isWithin(restA, b, edits - 1) || isWithin(a, restB, edits - 1) || isWithin(restA, restB, edits - 1))
  );
}
