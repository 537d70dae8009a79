// Tells an edit from an overwrite: after an edit, most of what the saved version had added to HEAD can still be found.

/** Comparing only the longest lines is quick, and they are the least likely to turn up elsewhere by chance. */
const LINES_COMPARED = 10;

/** The letters and digits of a text, which a formatter leaves as they are. */
export function lettersOf(text: string): string {
  return text.replace(/[^\p{L}\p{N}]+/gu, '');
}

/**
 * Whether at least half of the lines that `saved` adds to `committed` are in one of the `later` texts, each given by
 * its `lettersOf`. Undefined if there are no such lines to look for.
 */
export function linesSurvive(saved: string, committed: string, later: string[]): boolean | undefined {
  if (saved.includes('\0')) return undefined;
  const oldLines = committed.split('\n').map(lettersOf);
  const [known, oldText] = [new Set(['', ...oldLines]), oldLines.join('')];
  const added = [...new Set(saved.split('\n').map(lettersOf))]
    .filter((line) => !known.has(line))
    .sort((a, b) => b.length - a.length)
    .slice(0, LINES_COMPARED)
    .filter((line) => !oldText.includes(line));
  if (added.length === 0) return undefined;
  return 2 * added.filter((line) => later.some((text) => text.includes(line))).length >= added.length;
}
