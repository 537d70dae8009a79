// Checks that nothing of a session is missing from its export or from `search`. It reads the raw records by itself.
import { readFileSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import { readWholeStep } from '../../src/claude/transcript/steps.ts';
import { createQuery } from '../../src/system/text/query.ts';
import { searchSession } from '../../src/transcripts/search.ts';

/** The fields that hold what was said. The others are ids, kinds and measures. */
const SPOKEN = ['message', 'attachment', 'content', 'text', 'thinking', 'prompt', 'input'];

function textsIn(value, isInput = false) {
  if (typeof value === 'string') return [value];
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([name, field]) =>
    isInput || Array.isArray(value) || SPOKEN.includes(name) ? textsIn(field, isInput || name === 'input') : [],
  );
}

/** Paths are shown relative to the project, and tags and colour codes are not shown as such. */
const wordsOf = (text) =>
  stripVTControlCharacters(text)
    .replace(/<note>.*?<\/note>|<\/?[\w-]+>|&\w+;|(?<![\w<])\/[^\s<]*\//gs, ' ')
    .match(/[\p{L}\d]+/gu) ?? [];

/** The words of a transcript that are not in `shown`, each with its line's number, unless a named rule covers them. */
export function unaccountedIn(path, shown) {
  const known = new Set(shown.match(/[\p{L}\d]+/gu));
  return readFileSync(path, 'utf8')
    .split('\n')
    .filter(Boolean)
    .flatMap((line, index) => {
      const rules = readWholeStep(Buffer.from(line)).remainder.filter((part) => typeof part === 'string');
      if (rules.some((rule) => rule !== 'holds no text')) return [];
      const texts = textsIn(JSON.parse(line)).map((text) => text.replace(REWORDED, ''));
      const missing = texts.flatMap(wordsOf).filter((word) => !known.has(word));
      return missing.length > 0 ? `line ${index + 1}: ${missing.join(' ')}` : [];
    });
}

/** The export says these in its own words. */
const REWORDED = /^(Stop hook feedback:|\[Request interrupted by user.*?\]|Conversation compacted$)/;

/** Who `search` says has said `phrase`, in any of these sessions. */
export async function speakersOf(phrase, folders) {
  const sources = [];
  for (const folder of folders)
    for await (const { source } of searchSession(folder, createQuery(`"${phrase}"`, { around: 20 })))
      sources.push(source);
  return sources;
}
