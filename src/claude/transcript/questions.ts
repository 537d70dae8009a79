import type { Words } from '../../system/text/cut.ts';

/** A message up to this long, such as "yes, go ahead", may mean nothing without the question before it. */
const SHORT_ANSWER = 40;
/** "2", "A." or "1 and 3" picks from a list, which the question mark need not be near. */
const CHOICE = /^(option )?\(?(\d{1,2}|[a-h])[.)]?((,| and|, and) ?(\d{1,2}|[a-h]))*\.?$/i;
const YES_OR_NO = /^(y|n|yes|no|yep|yeah|nope|sure|both|neither|go ahead|do it)[.!]?$/i;
const LONGEST_QUESTION = 300;
const LONGEST_LIST = 700;

/** The end of `reply`, if `answer` is a short answer to it. */
export function questionAnswered(reply: Words, answer: string): string | undefined {
  const said = answer.trim();
  if (said.length > SHORT_ANSWER || said.startsWith('/')) return undefined;
  const text = (reply.end ?? reply.text).trim();
  if (CHOICE.test(said)) return tail(text, LONGEST_LIST);
  const paragraphs = text.split(/\n\s*\n/);
  const asking = paragraphs.findLastIndex((paragraph) => /[?？](?![\w.=])/.test(paragraph));
  const question = paragraphs.slice(asking).join('\n');
  const isAsked = asking !== -1 && paragraphs.slice(asking + 1).join().length <= LONGEST_LIST;
  if (isAsked) return tail(question, asking === paragraphs.length - 1 ? LONGEST_QUESTION : LONGEST_LIST);
  return YES_OR_NO.test(said) ? tail(paragraphs.at(-1) ?? '', LONGEST_QUESTION) : undefined;
}

function tail(text: string, limit: number): string {
  return text.length <= limit ? text : `…${text.slice(-limit).replace(/^\S{0,30}\s|^[\udc00-\udfff]/, '')}`;
}
