import { CONTEXT_LIMIT } from '../claude/hooks/config.ts';
import { OWN_TOOL_PREFIX } from '../claude/own-tools.ts';
import { BRIEF_MARK } from '../handoff/brief.ts';
import { withEarlierParts } from '../handoff/earlier-parts.ts';
import { ALL_SAID, describeUtterance, quoteWithin } from '../handoff/said.ts';
import { briefOf } from '../handoff/saved-brief.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { digestOfSession } from '../store/transcript-reader.ts';
import { hasCode, SafeError } from '../system/errors.ts';
import { count } from '../system/text/format.ts';
import { head } from '../system/text/plain.ts';
import { createQuery } from '../system/text/query.ts';
import type { Shown } from '../transcripts/around.ts';
import { around } from '../transcripts/around.ts';
import type { Passage } from '../transcripts/passages.ts';
import type { Hit } from '../transcripts/search.ts';
import { BestHits, searchSession } from '../transcripts/search.ts';
import { sessionsInReach } from './reach.ts';
import type { ToolContext } from './tool.ts';

const MOST_EXCERPTS = 12;
/** However many hits this session has, earlier ones may show these. */
const KEPT_FOR_EARLIER = 4;
const AROUND = 250;
/** A project's history can be gigabytes. */
const SEARCH_MS = 20_000;
const PAGE_SIZE = 12_000;
const NEIGHBOUR_LIMIT = 1000;
const HEADING = 'Recalled from the saved history:';

/** Searches this session with those that it came from, and then the project's others. In each group the best come first. */
export async function recall(context: ToolContext, typed: string): Promise<string> {
  const { folder, anchor, signal } = context;
  const query = createQuery(typed, { around: AROUND });
  const { own: lineage, others } = await sessionsInReach(context);
  const [own, earlier] = [new BestHits(MOST_EXCERPTS), new BestHits(MOST_EXCERPTS)];
  const options = {
    skips: (passage: Passage) => isForUserOnly(passage) || isOwnEcho(passage),
    onlyTranscripts: true,
    anchor,
    found: new Set<string>(),
  };
  const deadline = Date.now() + SEARCH_MS;
  let missed = 0;
  for (const each of lineage) for await (const hit of searchSession(each, query, options)) own.add(hit);
  for (const each of others) {
    try {
      if (Date.now() > deadline || signal.aborted) missed++;
      else for await (const hit of searchSession(each, query, options)) earlier.add(hit);
    } catch (error) {
      if (!hasCode(error, 'DAMAGED_FILE', 'NEWER_FORMAT')) throw error;
      missed++;
    }
  }
  const shown = [
    ...own.best.slice(0, MOST_EXCERPTS - Math.min(earlier.total, KEPT_FOR_EARLIER)),
    ...earlier.best,
  ].slice(0, MOST_EXCERPTS);
  const more = own.total + earlier.total - shown.length;
  return [
    shown.length > 0 ? HEADING : 'Nothing in the saved history has all of these words. Try fewer, or others.',
    ...shown.map((hit) => describeHit(hit, folder)),
    ...(more > 0 ? [`${count(more, 'more match', 'more matches')} not shown; a narrower query finds them.`] : []),
    ...(missed > 0 ? [`${count(missed, 'earlier session')} could not be searched in time, or not be read.`] : []),
  ].join('\n\n');
}

/** `at` is `[SESSION/]PLACE[+OFFSET]`. With no place it is that session's brief. */
export async function recallAt(context: ToolContext, at: string): Promise<string> {
  const { cwd, anchor, markers, isConfined } = context;
  const [, prefix, ref = '', offset = '0'] = /^(?:([0-9a-f-]{8,})\/)?(.*?)(?:\+(\d+))?$/is.exec(at) ?? [];
  const page = (text: string): string => {
    const part = head(text.slice(Number(offset)), PAGE_SIZE).toWellFormed();
    const next = Number(offset) + part.length;
    return next < text.length
      ? `${part}\n[${count(text.length - next, 'more character')}: recall with at "${at.replace(/\+\d+$/, '')}+${next}"]`
      : part;
  };
  const { own, others } = await sessionsInReach(context);
  for (const each of [...own, ...others].filter(({ sessionId }) => sessionId.startsWith(prefix ?? ''))) {
    if (!ref) return briefOf(each, { settings: { markers }, cwd, anchor, isConfined, limit: CONTEXT_LIMIT });
    if (ref === ALL_SAID) {
      const { said } = await withEarlierParts(each, await digestOfSession(each, anchor));
      return `${HEADING}\n\n${page(said.map((utterance) => describeUtterance(utterance, NEIGHBOUR_LIMIT)).join('\n'))}`;
    }
    const shown = await around(each, ref, { anchor, onlyTranscripts: true, skips: isForUserOnly });
    if (!shown) continue;
    const describe = (message: Shown): string =>
      `[${message.source}${message.at ? `, ${message.at}` : ''}] ${message.isHit ? page(message.text) : quoteWithin({ id: message.ref, text: message.text }, NEIGHBOUR_LIMIT)}`;
    return [HEADING, ...shown.filter(({ isHit }) => isHit || offset === '0').map(describe)].join('\n\n');
  }
  throw new SafeError(
    'UNKNOWN_PLACE',
    `Nothing in this ${isConfined ? 'session' : 'project'}'s history is at "${at}".`,
    {
      hint: 'A query gives hits, each with its "at".',
    },
  );
}

function describeHit({ sessionId, source, at, ref, excerpt }: Hit, current: SessionFolder): string {
  const short = sessionId.slice(0, 8);
  const session = sessionId === current.sessionId ? `this session ${short}` : `session ${short}`;
  return `[${source}${at ? `, ${at}` : ''}, ${session}, at "${short}/${ref}"] ${excerpt}`;
}

function isForUserOnly(passage: Passage): boolean {
  return passage.isForUserOnly === true;
}

/** A search would otherwise find itself, and the answers to earlier ones. */
function isOwnEcho({ source, text }: Passage): boolean {
  return (
    source.startsWith(`${OWN_TOOL_PREFIX}recall`) || text.startsWith(HEADING) || text.startsWith(`# ${BRIEF_MARK}`)
  );
}
