import { expect, it } from 'vitest';
import { CONTEXT_LIMIT } from '../../src/claude/hooks/config.ts';
import { AgentOutbox } from '../../src/live/outbox.ts';

const step = (id, ...entries) => ({ id, entries, at: new Date(Date.now() + 1000).toISOString() });
const reply = (id) => step(id, { kind: 'reply' });
const recorded = (id, hookContext) => step(id, { kind: 'attachment', hookContext });
const allLive = () => true;

function outboxWith(...texts) {
  const outbox = new AgentOutbox();
  for (const text of texts) outbox.add(text);
  return outbox;
}

it('gives each message once, with the brief first and written at that moment', async () => {
  const outbox = outboxWith('a notice');
  let brief = 'an early brief';
  outbox.setBrief(async () => brief);
  brief = 'the brief';
  expect(await Promise.all([outbox.take('turn'), outbox.take('turn')])).toEqual(['the brief\n\na notice', '']);
});

it('offers a message again with each prompt, until one is answered', async () => {
  const outbox = outboxWith('a notice');
  expect([await outbox.take('prompt'), await outbox.take('turn'), await outbox.take('prompt')]).toEqual([
    'a notice',
    '',
    'a notice',
  ]);
  outbox.noteStep(reply('r1'), allLive);
  expect(await outbox.take('prompt')).toBe('');
});

it.each([
  ['its own record', [recorded('a1', 'a notice'), reply('r1')], 'a1'],
  ['the reply to it, on a release that writes no record', [reply('r1')], 'r1'],
])('offers a message again once a rewind has dropped %s', async (_, steps, dropped) => {
  const outbox = outboxWith('a notice');
  await outbox.take('prompt');
  for (const each of steps) outbox.noteStep(each, allLive);
  outbox.noteStep(step('p2', { kind: 'request' }), allLive);
  expect(await outbox.take('turn')).toBe('');
  outbox.noteStep(step('p3', { kind: 'request' }), (id) => id !== dropped);
  expect(await outbox.take('turn')).toBe('a notice');
});

it('keeps for later what does not fit, and what a caller has stopped waiting for', async () => {
  const long = 'x'.repeat(CONTEXT_LIMIT - 5);
  const outbox = outboxWith(long, 'a notice');
  expect(await outbox.take('turn', AbortSignal.abort())).toBe('');
  expect([await outbox.take('turn'), await outbox.take('turn')]).toEqual([long, 'a notice']);
});

it('carries into a new context the notices that the agent has not had, and nothing else', async () => {
  const outbox = outboxWith('answered');
  await outbox.take('prompt');
  outbox.noteAnswer();
  outbox.add('taken back by Esc');
  await outbox.take('prompt');
  outbox.add('not given');
  outbox.setBrief(async () => 'a brief of the old context', { waitsForPrompt: true });
  outbox.startContext({ isCompaction: false });
  expect(await outbox.take('start')).toBe('taken back by Esc\n\nnot given');
  expect(await outbox.take('prompt')).toBe('');
});

it("keeps a brief that waits for a prompt through a compaction, which may be a subagent's", async () => {
  const outbox = new AgentOutbox();
  outbox.setBrief(async () => 'the brief', { waitsForPrompt: true });
  outbox.startContext({ isCompaction: true });
  expect([await outbox.take('start'), await outbox.take('prompt')]).toEqual(['', 'the brief']);
  outbox.noteAnswer();
  outbox.startContext({ isCompaction: true });
  expect(await outbox.take('prompt')).toBe('');
});
