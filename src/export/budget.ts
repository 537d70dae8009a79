// Keeps an export small enough to open. Nothing is cut while all fits; after that, the longest texts are cut first.

import { cutInTheMiddle } from '../system/text/cut.ts';
import { head } from '../system/text/plain.ts';
import type { Item, Part } from './item.ts';
import { isBlock } from './item.ts';

export type Budget = { characters: number; imageBytes: number };

export const BUDGET: Budget = { characters: 24_000_000, imageBytes: 9_000_000 };

/** However tight the budget, this much stays of what the user and the agent said, and of any other text. */
const LEAST_OF_A_MESSAGE = 200_000;
const LEAST_OF_OTHER_TEXT = 200;
/** Texts are cut again each time the total has grown by this factor, which bounds the memory that they take. */
const SLACK = 1.25;
/** More than any heading shows. */
const LONGEST_SUBJECT = 1000;

type Share = { part: Part; least: number };

/** Reads all the items before it yields the first, since a text's share depends on the sizes of those after it. */
export async function* withinBudget(items: AsyncIterable<Item>, budget: Budget): AsyncGenerator<Item> {
  const all: Item[] = [];
  const shares: Share[] = [];
  let [limit, total, nextCutAt, imageRoom] = [
    Number.POSITIVE_INFINITY,
    0,
    budget.characters * SLACK,
    budget.imageBytes,
  ];
  const cutAll = (): void => {
    limit = Math.min(limit, fairLimit(shares, budget.characters));
    total = shares.reduce((sum, share) => sum + cutTo(limit, share), 0);
    nextCutAt = Math.max(total, budget.characters) * SLACK;
  };
  for await (const item of items) {
    all.push(item);
    if (!isBlock(item)) continue;
    if (item.subject && item.subject.length > LONGEST_SUBJECT)
      item.subject = structuredClone(head(item.subject, LONGEST_SUBJECT));
    for (const image of item.images ?? []) {
      if (image.bytes > imageRoom) image.base64 = undefined;
      else imageRoom -= image.bytes;
    }
    for (const part of item.parts) {
      const share = {
        part,
        least: item.kind === 'user' || item.kind === 'reply' ? LEAST_OF_A_MESSAGE : LEAST_OF_OTHER_TEXT,
      };
      shares.push(share);
      total += cutTo(limit, share);
    }
    if (total > nextCutAt) cutAll();
  }
  if (total > budget.characters) cutAll();
  yield* all;
}

/** The greatest length to which the texts can all be cut and still fit in `room`. */
function fairLimit(shares: Share[], room: number): number {
  const fits = (limit: number): boolean =>
    shares.reduce((sum, { part, least }) => sum + Math.min(lengthOf(part), Math.max(limit, least)), 0) <= room;
  let [low, high] = [0, room];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (fits(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** Returns the length that is left. */
function cutTo(limit: number, { part, least }: Share): number {
  const most = Math.max(limit, least);
  // The clone lets go of the whole text, which a slice would keep in memory.
  if (lengthOf(part) > most) Object.assign(part, structuredClone(cutInTheMiddle(part, most)));
  return lengthOf(part);
}

function lengthOf({ text, end = '' }: Part): number {
  return text.length + end.length;
}
