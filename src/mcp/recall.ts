import { OWN_TOOL_PREFIX } from '../claude/own-tools.ts';
import { lineageOf } from '../store/sessions.ts';
import { TranscriptReader } from '../store/transcript-reader.ts';
import { count } from '../system/text/format.ts';
import { createQuery } from '../system/text/query.ts';
import { type Hit, searchSession } from '../transcripts/search.ts';
import type { ToolContext } from './tool.ts';

const MOST_EXCERPTS = 12;
const AROUND = 250;
const HEADING = 'Recalled from the saved history:';

/** Exact matches before loose ones; of each, the earliest few and the latest. */
export async function recall({ folder, anchor }: ToolContext, phrase: string): Promise<string> {
  const query = createQuery(phrase, { around: AROUND, loosely: true });
  const exact: Hit[] = [];
  const loose: Hit[] = [];
  let total = 0;
  for (const each of (await lineageOf(folder)).toReversed()) {
    const branches = { conversation: await TranscriptReader.upToDate(each), anchor };
    for await (const hit of searchSession(each, query, { skips: isOwnEcho, onlyTranscripts: true, branches })) {
      const hits = hit.isExact ? exact : loose;
      total++;
      if (hits.push(hit) > MOST_EXCERPTS) hits.splice(MOST_EXCERPTS / 3, 1);
    }
  }
  if (total === 0) return 'Nothing in the saved history has all of these words. Try fewer, or others.';
  const shown = [...exact, ...loose].slice(0, MOST_EXCERPTS);
  const more =
    total > shown.length
      ? [`${count(total - shown.length, 'more match', 'more matches')} not shown; a narrower query finds them.`]
      : [];
  return [
    HEADING,
    ...shown.map(({ source, at, excerpt }) => `[${source}${at ? `, ${at}` : ''}] ${excerpt}`),
    ...more,
  ].join('\n\n');
}

/** A search would otherwise find itself, and the answers to earlier ones. */
function isOwnEcho(source: string, text: string): boolean {
  return source.startsWith(`${OWN_TOOL_PREFIX}recall`) || text.startsWith(HEADING);
}
