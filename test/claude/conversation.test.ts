import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Conversation } from '../../src/claude/transcript/conversation.ts';
import { readStep } from '../../src/claude/transcript/steps.ts';
import { TranscriptReader } from '../../src/store/transcript-reader.ts';
import { backUp } from '../../src/transcripts/backup.ts';
import { conversation, madeUpSession, readText, withFields } from '../rig/index.ts';

function read(lines) {
  const conversation = new Conversation();
  for (const line of lines.map((text) => Buffer.from(text))) conversation.add(readStep(line), line);
  return conversation;
}

const requestsOf = (conversation, anchor) => conversation.digest(anchor).requests.map(({ text }) => text);
const idOf = (line) => JSON.parse(line).uuid;

it('follows the live branch through any run of rewinds, compactions, repeats and restarts', () => {
  const action = fc.tuple(fc.constantFrom('ask', 'ask', 'ask', 'rewind', 'compact', 'repeat', 'restart'), fc.nat());
  fc.assert(
    fc.property(fc.array(action, { maxLength: 40, size: 'max' }), (actions) => {
      const talk = conversation();
      const written = [];
      let model = new Conversation();
      let [live, tip, expected] = [[], null, []];
      const write = (text) => {
        written.push(text);
        model.add(readStep(Buffer.from(text)), Buffer.from(text));
        return idOf(text);
      };
      for (const [kind, number] of actions) {
        if (kind === 'ask') {
          live.push({ text: `request ${written.length}`, before: tip });
          write(talk.user(live.at(-1).text, { parentUuid: tip }));
          tip = write(talk.reply('ok'));
        }
        if (kind === 'rewind' && live.length > 0) [{ before: tip }] = live.splice(number % live.length);
        if (kind === 'compact' && tip) tip = write(talk.boundary({ logicalParentUuid: tip }));
        if (kind === 'repeat' && written.length > 0) write(written[number % written.length]);
        if (kind === 'restart') model = new Conversation(JSON.parse(JSON.stringify(model.state)));
        // A rewind shows only with the next record.
        if (kind === 'ask' || (kind === 'compact' && tip)) expected = live.map(({ text }) => text);
        expect(requestsOf(model)).toEqual(expected);
      }
    }),
  );
});

it('counts the results of parallel calls, which hang beside the chain', () => {
  const talk = conversation();
  const edited = (id, call) =>
    withFields(talk.result(id, 'ok', { filePath: id, structuredPatch: [] }), { parentUuid: idOf(call) });
  const [prompt, first] = [talk.user('go'), talk.call('a', 'Edit', {})];
  const second = talk.call('b', 'Edit', {});
  expect(
    read([prompt, first, second, edited('a', first), edited('b', second), talk.reply('done')])
      .digest()
      .changedFiles.map(({ path }) => path),
  ).toEqual(['a', 'b']);
});

it('keeps what came before a lost line, a late first prompt and a partial summary', () => {
  const talk = conversation();
  const [first, reply, lost, second, answer, third] = [
    talk.user('one'),
    talk.reply('a'),
    talk.reply('b'),
    talk.user('two'),
    talk.reply('c'),
    talk.user('three'),
  ];
  const partial = talk.boundary({ logicalParentUuid: idOf(answer), compactMetadata: { messagesSummarized: 1 } });
  expect(requestsOf(read([reply, first, lost, second, answer, third, partial]))).toEqual(['one', 'two', 'three']);
  expect(requestsOf(read([first, reply, second, answer, third, partial]))).toEqual(['one', 'two', 'three']);
});

it('gives every record whole and once, with its thinking, images and usage', async () => {
  const talk = conversation();
  const data = 'A'.repeat(2e6);
  const prompt = talk.user([
    { type: 'text', text: 'look' },
    { type: 'image', source: { media_type: 'image/png', data } },
  ]);
  const usage = { input_tokens: 1, output_tokens: 2, cache_read_input_tokens: 3, cache_creation_input_tokens: 4 };
  const thought = talk.reply('', { message: { id: 'm', content: [{ type: 'thinking', thinking: 'hmm' }], usage } });
  const lines = [prompt, thought, thought, talk.user('rewound'), talk.user('kept', { parentUuid: idOf(thought) })];
  const steps = [];
  for await (const step of read(lines).walk(lines.map((text) => Buffer.from(text)))) steps.push(step);
  expect(steps).toMatchObject([
    { isLive: true, entries: [{ text: 'look' }, { kind: 'image', base64: data }] },
    {
      isLive: true,
      replyId: 'm',
      entries: [{ kind: 'thinking', text: 'hmm' }, { tokens: { input: 1, output: 2, cacheRead: 3, cacheWrite: 4 } }],
    },
    { isLive: false, entries: [{ text: 'rewound' }] },
    { isLive: true, entries: [{ text: 'kept' }] },
  ]);
});

it('quotes an edited record as it stands, and a blanked one as it was, with or without the cache', async () => {
  const { talk, append, folder, path } = madeUpSession();
  append(talk.user('a secret'), talk.user('blanked'), talk.reply('x'.repeat(5000)));
  await backUp(folder, path);
  writeFileSync(path, readText(path).replace('secret', 'masked').replace('blanked', '       '));
  const expected = ['a masked', 'blanked'];
  expect(requestsOf(await TranscriptReader.upToDate(folder))).toEqual(expected);
  await backUp(folder, path);
  rmSync(join(folder.transcript, 'conversation.json'));
  expect(requestsOf(await TranscriptReader.upToDate(folder))).toEqual(expected);
});
