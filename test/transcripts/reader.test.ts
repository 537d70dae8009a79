import { mkdirSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, it, vi } from 'vitest';
import { abridge } from '../../src/claude/transcript/abridge.ts';
import { entriesOf } from '../../src/claude/transcript/entries.ts';
import { parseRecord } from '../../src/claude/transcript/records.ts';
import { salvage } from '../../src/claude/transcript/salvage.ts';
import { agentFactsOf } from '../../src/claude/transcript/subagent-facts.ts';
import { TranscriptReader } from '../../src/store/transcript-reader.ts';
import { conversation, madeUpSession } from '../rig/index.ts';

it("keeps the user's own words apart from what is submitted in their place", async () => {
  const { talk, append, folder, path } = madeUpSession();
  append(
    talk.user('first'),
    talk.user('<command-name>/compact</command-name>\n<command-args></command-args>'),
    talk.user('<local-command-stdout>done</local-command-stdout>'),
    talk.user('a summary', { isCompactSummary: true }),
    talk.user('a skill', { isMeta: true }),
    talk.user('<task-notification><task-id>b1</task-id></task-notification>'),
    talk.user('[claude-safe] Carry on.'),
    talk.user('of a subagent', { isSidechain: true }),
    talk.user(
      '<command-message>fix</command-message>\n<command-name>/fix</command-name>\n<command-args>bug 7</command-args>',
    ),
    `${JSON.stringify({ type: 'attachment', attachment: { type: 'queued_command', prompt: 'sent in mid-turn' } })}\n`,
  );
  const reader = await TranscriptReader.load(folder);
  await reader.read(path);
  expect(reader.conversation.digest().requests.map(({ text }) => text)).toEqual([
    'first',
    '/fix bug 7',
    'sent in mid-turn',
  ]);
});

it('reads no line twice: not in a later run, nor after a rewrite', async () => {
  const { talk, append, folder, path } = madeUpSession();
  const rows = [talk.user('first'), talk.boundary(), talk.user('second'), talk.user('third')];
  append(rows[0], rows[1]);
  const first = await TranscriptReader.load(folder);
  await first.read(path);
  mkdirSync(folder.transcript, { recursive: true });
  await first.save();

  const listener = vi.fn();
  const second = await TranscriptReader.load(folder);
  append(rows[2]);
  await second.read(path, { listener });
  writeFileSync(path, rows.slice(1).join(''));
  await second.read(path, { listener });
  expect(listener.mock.calls.map(([{ entries }]) => entries[0].text)).toEqual(['second', 'third']);
  expect(second.conversation.digest()).toMatchObject({
    compactions: 1,
    requests: ['first', 'second', 'third'].map((text) => ({ text })),
  });
});

it('takes any JSON, in any field of a record, without throwing', () => {
  const sample = JSON.parse(conversation().result('id', 'text', { agentId: 'a', backgroundTaskId: 'b' }));
  const fields = [...Object.keys(sample), 'attachment', 'content', 'origin'];
  const block = fc.record({
    type: fc.constantFrom('text', 'tool_use', 'tool_result'),
    name: fc.constantFrom('Bash', 'Agent', 'TodoWrite', 'TaskUpdate'),
    input: fc.jsonValue(),
    content: fc.jsonValue(),
    text: fc.jsonValue(),
  });
  fc.assert(
    fc.property(
      fc.constantFrom('user', 'assistant', 'attachment', 'system'),
      fc.array(block),
      fc.dictionary(fc.constantFrom(...fields), fc.jsonValue()),
      (type, content, changes) => {
        const record = parseRecord(JSON.stringify({ ...sample, type, message: { content }, ...changes }));
        return !record || Array.isArray(agentFactsOf(record, entriesOf(record)));
      },
    ),
    { numRuns: 500 },
  );
});

it('abridges a huge string into valid JSON, whatever escapes it holds', () => {
  fc.assert(
    fc.property(
      fc.string({ unit: fc.constantFrom('a', 'bcdefgh', '"', '\\', '\n', '\x01', '🙂'), minLength: 1 }),
      (piece) => {
        const line = Buffer.from(JSON.stringify({ huge: piece.repeat(1_200_000 / piece.length + 1), after: piece }));
        const short = abridge(line);
        expect(short.length).toBeLessThan(100_000);
        expect(JSON.parse(short).after).toBe(piece);
      },
    ),
    { numRuns: 25 },
  );
});

it('salvages a whole record that follows any torn one', () => {
  const talk = conversation();
  const [torn, whole] = [talk.result('id', [{ type: 'text', text: 'é' }]), talk.reply('世界')];
  fc.assert(
    fc.property(fc.nat(torn.length - 3), fc.nat(3), (cut, nuls) => {
      expect(salvage(Buffer.from(torn.slice(0, cut) + '\0'.repeat(nuls) + whole)).map(String)).toEqual([whole]);
    }),
  );
});
