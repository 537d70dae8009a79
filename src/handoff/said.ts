import type { Quote, Utterance } from '../claude/transcript/digest.ts';
import { cutInTheMiddle, wholeLength, withCutMarked } from '../system/text/cut.ts';
import { count } from '../system/text/format.ts';
import { refOf } from '../transcripts/passages.ts';
import type { Section } from './budget.ts';

/** Up to this length a message is an instruction, and is never cut while anything longer is shown. */
const SHORT = 500;
/** What stays of a long message, between its two ends, before it is left out. */
const STUB = 300;
/** The first messages and the latest hold the task more often than a paste between them, so they give way later. */
const FAVOURED_FIRST = 3;
const FAVOUR = 4;
/** Before other sections get more than their share, short messages may take this much, and long ones that. */
const SHORT_SHARE = 7200;
const LONG_SHARE = 1200;

/** What `recall` takes for `at` to give everything that the user said. */
export const ALL_SAID = 'user';

const TITLE = '## What the user said, verbatim, oldest first';
const LABELS: Record<Utterance['how'], string> = {
  request: '',
  answer: 'Asked and answered: ',
  feedback: 'In a dialog about a tool call or a plan: ',
  plan: 'Approved the plan in ',
};

type Message = Utterance & { times: number; place: number; weight: number; isLatest: boolean };

export function saidSection(said: Utterance[], priority: number): Section | undefined {
  const messages = foldRepeats(said);
  if (messages.length === 0) return undefined;
  const short = sizeOf(messages.filter(isShort), SHORT);
  return { priority, share: Math.min(short, SHORT_SHARE) + LONG_SHARE, render: (room) => fit(messages, room) };
}

export function describeUtterance(utterance: Utterance & Partial<Message>, limit = Number.POSITIVE_INFINITY): string {
  const { times = 1, isLatest } = utterance;
  const text = LABELS[utterance.how] + quoteWithin(utterance, limit);
  const repeats = times > 1 ? ` (${times} times)` : '';
  return isLatest || text.includes('\n') ? `<request>\n${text}\n</request>${repeats}` : `- ${text}${repeats}`;
}

export function quoteWithin(quote: Quote, limit: number): string {
  return withCutMarked(cutInTheMiddle(quote, limit), `recall with at "${refOf(quote.id)}" has them`);
}

/** A repeat stands where it was said last, since it may have overruled what came between. */
function foldRepeats(said: Utterance[]): Message[] {
  const byText = new Map<string, Utterance & { times: number }>();
  for (const utterance of said) {
    const key = [utterance.how, utterance.text.trim(), utterance.cut, utterance.end].join();
    const times = (byText.get(key)?.times ?? 0) + 1;
    byText.delete(key);
    byText.set(key, { ...utterance, times });
  }
  return [...byText.values()].map((message, place) => {
    const isLatest = place === byText.size - 1;
    const isFavoured = place < FAVOURED_FIRST || isLatest;
    return { ...message, place, isLatest, weight: wholeLength(message) / (isFavoured ? FAVOUR : 1) };
  });
}

/** Long messages are cut, heaviest first, and then left out. Only then do short ones go, from the middle outwards. */
function fit(messages: Message[], room: number): string {
  const long = messages.filter((message) => !isShort(message)).sort((a, b) => b.weight - a.weight);
  const middle = (messages.length - 1) / 2;
  const byDistance = (a: Message, b: Message): number => Math.abs(a.place - middle) - Math.abs(b.place - middle);
  const limits = new Map<Message, number>();
  const footer = (left: number): string =>
    `[${count(left, 'message')} left out between these: recall with at "${ALL_SAID}" has all]`;
  let excess = TITLE.length + sizeOf(messages, Number.POSITIVE_INFINITY) - room;
  for (const message of long) {
    if (excess <= 0) break;
    excess -= sizeOf([message], Number.POSITIVE_INFINITY) - sizeOf([message], STUB);
    limits.set(message, STUB);
  }
  const leftOut = new Set<Message>();
  if (excess > 0) excess += footer(messages.length).length + 1;
  for (const message of [...long.toSorted(byDistance), ...messages.filter(isShort).sort(byDistance)]) {
    if (excess <= 0) break;
    excess -= sizeOf([message], limits.get(message) ?? SHORT);
    limits.delete(message);
    leftOut.add(message);
  }
  const spare = Math.floor(Math.max(0, -excess) / limits.size);
  const lines = messages
    .filter((message) => !leftOut.has(message))
    .map((message) => describeUtterance(message, limits.has(message) ? STUB + spare : undefined));
  return [TITLE, ...lines, ...(leftOut.size > 0 ? [footer(leftOut.size)] : [])].join('\n');
}

function isShort(message: Utterance): boolean {
  return wholeLength(message) <= SHORT;
}

function sizeOf(messages: Message[], limit: number): number {
  return messages.reduce((sum, message) => sum + describeUtterance(message, limit).length + 1, 0);
}
