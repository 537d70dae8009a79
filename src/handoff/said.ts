import type { Quote, Utterance } from '../claude/transcript/digest.ts';
import { cutInTheMiddle, wholeLength, withCutMarked } from '../system/text/cut.ts';
import { count } from '../system/text/format.ts';
import { oneLine } from '../system/text/plain.ts';
import { refOf } from '../transcripts/passages.ts';
import type { Section } from './budget.ts';

/** A message up to this length is probably an instruction. It is kept whole while any longer one is still shown. */
const SHORT = 500;
/** A long message is first cut to this length, half from each end. Only then is it left out. */
const STUB = 300;
/** The first messages and the latest often state the task, so they count as shorter when choosing what to cut. */
const FAVOURED_FIRST = 3;
const FAVOUR = 4;
/** The room for short messages, and for long ones, in the first round of sharing out the brief. */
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
  command: 'Ran the command ',
  undelivered: 'Typed during a turn, and had not reached the agent: ',
};

type Message = Utterance & { times: number; place: number; weight: number; isLatest: boolean; files?: string[] };

export function saidSection(said: Utterance[], images: Map<string, string[]>, priority: number): Section | undefined {
  const messages = foldRepeats(said).map((message) => ({ ...message, files: images.get(message.id) }));
  if (messages.length === 0) return undefined;
  const short = sizeOf(messages.filter(isShort), SHORT);
  return { priority, share: Math.min(short, SHORT_SHARE) + LONG_SHARE, render: (room) => fit(messages, room) };
}

export function describeUtterance(utterance: Utterance & Partial<Message>, limit = Number.POSITIVE_INFINITY): string {
  const { times = 1, isLatest, question, images, files } = utterance;
  const text = LABELS[utterance.how] + quoteWithin(utterance, limit);
  const asides = [
    times > 1 && `${times} times`,
    question && `in answer to the agent's "${oneLine(question)}"`,
    images && `with ${count(images, 'pasted image')}${files ? `: ${files.map(oneLine).join(', ')}` : ''}`,
  ];
  const after = asides.map((aside) => (aside ? ` (${aside})` : '')).join('');
  return isLatest || text.includes('\n') ? `<request>\n${text}\n</request>${after}` : `- ${text}${after}`;
}

export function quoteWithin(quote: Quote, limit: number): string {
  return withCutMarked(cutInTheMiddle(quote, limit), `recall with at "${refOf(quote.id)}" has them`);
}

/** A repeated message is listed once, at its last place, since it may have overruled what came between. */
function foldRepeats(said: Utterance[]): Message[] {
  const byText = new Map<string, Utterance & { times: number }>();
  for (const utterance of said) {
    const key = [
      utterance.how,
      utterance.text.trim(),
      utterance.cut,
      utterance.end,
      utterance.question,
      utterance.images && utterance.id,
    ].join();
    const times = (byText.get(key)?.times ?? 0) + 1;
    byText.delete(key);
    byText.set(key, { ...utterance, times });
  }
  const latest = [...byText.values()].findLastIndex(({ how }) => how !== 'command');
  return [...byText.values()].map((message, place) => {
    const isLatest = place === latest;
    const isFavoured = place < FAVOURED_FIRST || isLatest;
    return { ...message, place, isLatest, weight: wholeLength(message) / (isFavoured ? FAVOUR : 1) };
  });
}

/** To fit the room, long messages are cut, then left out. Short ones go last, starting in the middle of the session. */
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

/** Hundreds of answers with their questions, or of commands, must not push an instruction out, so they count as long. */
function isShort(message: Message): boolean {
  return wholeLength(message) <= SHORT && (message.isLatest || (!message.question && message.how !== 'command'));
}

function sizeOf(messages: Message[], limit: number): number {
  return messages.reduce((sum, message) => sum + describeUtterance(message, limit).length + 1, 0);
}
