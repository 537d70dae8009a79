import { expect, it } from 'vitest';
import { rescueCompactions } from '../../src/compaction/rescue.ts';
import { EventBus } from '../../src/feature/events.ts';
import { Messages } from '../../src/feature/messages.ts';

/** What is tried next after the whole conversation, and then its text alone, were refused with `error`. */
async function triesAfter(error, { isSaved = true, isContextFull = true } = {}) {
  const messages = new Messages({ warn() {} });
  const events = new EventBus(messages);
  rescueCompactions({ events, messages, live: { state: {} }, settings: { compactionRescue: true } });
  await events.emit('snapshot', { snapshot: isSaved ? { id: 1 } : undefined, session: { id: 'a' } });
  const replies = { whole: {}, text: {} };
  for (const [tried, reply] of Object.entries(replies))
    await events.emit('summaryRefused', { tried, error, isInvalidRequest: true, isContextFull, reply });
  return [replies.whole.next, replies.text.next];
}

it.each([
  'Prompt is too long',
  'API Error: 400 input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000',
  "API Error: 400 This model's maximum context length is 128000 tokens",
  'Request too large (max 32MB).',
  'API Error: 400 messages.3.content.0: invalid signature in thinking block',
])('goes on from the brief after "%s"', async (error) => {
  expect(await triesAfter(error)).toEqual(['text', 'brief']);
});

it.each([
  'API Error: 400 You have reached your specified API usage limits.',
  'API Error: 400 Budget has been exceeded! Current cost: 51, Max budget: 50',
  'API Error: 400 This organization has been disabled.',
  'API Error: 400 The upstream took too long',
  'API Error: 400 something that nobody has seen before',
])('keeps the history after "%s"', async (error) => {
  expect((await triesAfter(error))[1]).toBeUndefined();
});

it('keeps the history while there is room to go on with it', async () => {
  expect((await triesAfter('messages.3: image exceeds 5 MB', { isContextFull: false }))[1]).toBeUndefined();
});

it('drops nothing that no snapshot holds', async () => {
  expect(await triesAfter('Prompt is too long', { isSaved: false })).toEqual([undefined, undefined]);
});
