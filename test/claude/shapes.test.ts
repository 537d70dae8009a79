// Small transcripts in the odd shapes that real ones have.
import { readFileSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { digestOfSession } from '../../src/store/transcript-reader.ts';
import { createQuery } from '../../src/system/text/query.ts';
import { backUp } from '../../src/transcripts/backup.ts';
import { searchSession } from '../../src/transcripts/search.ts';
import { sourcesOf, walkSource } from '../../src/transcripts/sources.ts';
import { madeUpSession, toLine, withFields } from '../rig/transcripts.ts';

const idOf = (line) => JSON.parse(line).uuid;
const command = (name, args = '') => `<command-name>${name}</command-name>\n<command-args>${args}</command-args>`;
let queueRows = 0;
const queue = (operation, content) =>
  toLine({ type: 'queue-operation', operation, content, timestamp: `${++queueRows}` });

/** `shown` has `kind: text` for each entry with a text, and marks those of a rewound branch with a minus. */
async function read(lines) {
  const { talk, append, folder } = madeUpSession();
  append(...lines(talk));
  const shown = [];
  for await (const { entries, isLive } of walkSource(folder, (await sourcesOf(folder))[0]))
    for (const { kind, text, tool } of entries)
      if (text ?? tool) shown.push(`${isLive ? '' : '-'}${kind}: ${text ?? tool}`);
  const digest = await digestOfSession(folder);
  return { shown, digest, folder, said: digest.said.map(({ how, text }) => `${how}: ${text}`) };
}

it('gives records in the order of their links, however they were written', async () => {
  const order = fc.shuffledSubarray([0, 1, 2, 3, 4], { minLength: 5 });
  await fc.assert(
    fc.asyncProperty(order, async (places) => {
      const { shown } = await read((talk) => {
        const lines = [
          talk.user('go'),
          talk.reply('Looking.'),
          talk.call('1', 'Read', {}),
          talk.result('1', 'a'),
          talk.reply('Seen.'),
        ];
        const last = talk.user('thanks');
        return [...places.map((place) => lines[place]), last];
      });
      expect(shown).toEqual([
        'request: go',
        'reply: Looking.',
        'tool-call: Read',
        'tool-result: a',
        'reply: Seen.',
        'request: thanks',
      ]);
    }),
    { numRuns: 25, seed: 1 },
  );
});

it('marks nothing as rewound for a trailing ! command, or for /exit and a resume', async () => {
  for (const parent of [() => null, (lines) => idOf(lines[1])]) {
    const { shown, digest } = await read((talk) => {
      const lines = [talk.user('one'), talk.reply('a'), talk.user('two'), talk.reply('b')];
      return [...lines, talk.user('<bash-input>ls</bash-input>', { parentUuid: parent(lines) })];
    });
    expect(shown).toEqual(['request: one', 'reply: a', 'request: two', 'reply: b', 'user-command: !ls']);
    expect(digest.calledOffBy).toBeUndefined();
  }
  const { shown } = await read((talk) => {
    const lines = [talk.user('one'), talk.reply('a'), talk.user(command('/exit'))];
    return [...lines, talk.user('two', { parentUuid: idOf(lines[1]) })];
  });
  expect(shown).toEqual(['request: one', 'reply: a', 'user-command: /exit', 'request: two']);
});

it('still sees a rewind that only /exit follows', async () => {
  const { shown } = await read((talk) => {
    const lines = [talk.user('one'), talk.reply('a'), talk.user('two'), talk.reply('b')];
    return [
      ...lines,
      talk.user('<local-command-caveat>x</local-command-caveat>', { isMeta: true, parentUuid: idOf(lines[1]) }),
      talk.user(command('/exit')),
    ];
  });
  expect(shown).toEqual(['request: one', 'reply: a', '-request: two', '-reply: b', 'user-command: /exit']);
});

it("tells the user's queued words from the machine's, and those that arrived from those that did not", async () => {
  const { shown, said } = await read((talk) => [
    talk.user('go'),
    queue('enqueue', '{"task_id":"b1","description":"job"}'),
    queue('remove'),
    talk.reply('a'),
    queue('enqueue', 'arrives'),
    queue('dequeue'),
    talk.user('arrives'),
    queue('enqueue', 'taken back'),
    queue('popAll', 'taken back'),
    queue('enqueue', [{ type: 'text', text: 'lost in a crash' }]),
    queue('enqueue', 'after the resume'),
    queue('dequeue'),
    talk.user('after the resume'),
  ]);
  expect(said).toEqual([
    'request: go',
    'request: arrives',
    'undelivered: lost in a crash',
    'request: after the resume',
  ]);
  expect(shown.filter((line) => line.startsWith('other'))).toEqual([
    'other: {"task_id":"b1","description":"job"}',
    'other: taken back',
  ]);
  expect(shown).toHaveLength(7);
});

it('quotes an undelivered message as the user has since masked it', async () => {
  const { talk, append, folder, path } = madeUpSession();
  append(queue('enqueue', 'key one'), queue('dequeue'), talk.user('key one'), queue('enqueue', 'key two'));
  await backUp(folder, path);
  writeFileSync(path, readFileSync(path, 'utf8').replaceAll('key', 'XXX'));
  expect((await digestOfSession(folder)).said).toMatchObject([
    { text: 'XXX one' },
    { text: 'XXX two', how: 'undelivered' },
  ]);
});

it('takes a command with arguments for a request if the model answers it, or if there is no other', async () => {
  const goal = (talk) => [
    talk.user(command('/goal', 'all tests pass')),
    talk.user('<local-command-stdout>Set</local-command-stdout>'),
  ];
  expect((await read(goal)).said).toEqual(['request: /goal all tests pass']);
  const { said } = await read((talk) => [
    talk.user(command('/model', 'small')),
    talk.user('hi'),
    talk.reply('a'),
    ...goal(talk),
    talk.reply('b'),
  ]);
  expect(said).toEqual(['command: /model small', 'request: hi', 'request: /goal all tests pass']);
});

it('takes the text beside a result for the words typed with an approval, unless Claude Code put it there', async () => {
  const result = (talk, content, text) =>
    talk.user([
      { type: 'tool_result', tool_use_id: '1', content },
      { type: 'text', text },
    ]);
  const { said } = await read((talk) => [
    result(talk, 'ok', 'never touch prod'),
    result(talk, [{ type: 'tool_reference', tool_name: 'x' }], 'Tool loaded.'),
    result(talk, 'ok', '<system-reminder>a hook</system-reminder>'),
    withFields(result(talk, 'ok', 'a skill'), { isMeta: true }),
  ]);
  expect(said).toEqual(['feedback: never touch prod']);
});

it('counts a last record that has no line end, once', async () => {
  const { talk, append, folder } = madeUpSession();
  const said = async () => (await digestOfSession(folder)).said.map(({ text }) => text);
  append(talk.user('one'), talk.user('two').trimEnd());
  expect(await said()).toEqual(['one', 'two']);
  append('\n', talk.user('three'), talk.user('torn').slice(0, 80));
  expect(await said()).toEqual(['one', 'two', 'three']);
});

it('searches past an absurdly nested input, and refuses an absurdly long query', async () => {
  const { folder } = await read((talk) => [
    talk.call('1', 'Tool', { note: 'needle', deep: 'HERE' }).replace('"HERE"', `${'['.repeat(1e5)}${']'.repeat(1e5)}`),
    talk.user('a needle', { isSidechain: true }),
  ]);
  const sources = [];
  for await (const hit of searchSession(folder, createQuery('needle', { around: 9 }))) sources.push(hit.source);
  expect(sources).toEqual(['Tool call', 'subagent: user']);
  expect(() => createQuery('a '.repeat(50_000), { around: 9 })).toThrow('100,000 characters, and may have 1,000');
});
