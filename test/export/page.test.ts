import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { addToJournal } from '../../src/store/journal.ts';
import { conversation, toLine, withFields } from '../rig/transcripts.ts';
import { bothFormats, exported, page, sessionOf, textOf } from './rig.ts';

const mainOf = (html) => html.slice(html.indexOf('<main>'));
const all = (html, pattern) => [...html.matchAll(pattern)].map(([, found]) => textOf(found).trim());
/** Each line of a patch as `NUMBER LINE`. */
const patchLines = (html) =>
  [...html.matchAll(/<(ins|del|div) data-n="(\d+)">(.*?)\n<\/\1>/g)].map(([, , n, line]) => `${n} ${textOf(line)}`);

describe('the budget', () => {
  const results = (sizes) =>
    sessionOf((talk) => [
      talk.user('go'),
      ...sizes.flatMap((size, n) => [talk.call(`${n}`, 'Tool', {}), talk.result(`${n}`, 'x'.repeat(size))]),
    ]);
  const budget = { characters: 100_000, imageBytes: 10 };
  const cuts = (text) => all(text, /… ([\d,]+) characters cut/g);

  it('cuts nothing while all fits, however many calls there are', async () => {
    const session = results([90_000, ...Array(300).fill(10)]);
    for (const text of await bothFormats(session, { budget })) expect(text).toContain('x'.repeat(90_000));
  });

  it.each([
    [
      [300_000, 20_000, 200_000],
      ['260,001', '160,001'],
    ],
    [
      [20_000, 200_000, 300_000],
      ['160,001', '260,001'],
    ],
  ])('cuts the longest of %j to one length that fills the room, and nothing with --full', async (sizes, expected) => {
    const session = results(sizes);
    for (const text of await bothFormats(session, { budget })) expect(cuts(text)).toEqual(expected);
    for (const text of await bothFormats(session, { budget, full: true })) expect(cuts(text)).toEqual([]);
  });

  it('marks the images that do not fit', async () => {
    const image = { type: 'image', source: { media_type: 'image/png', data: btoa('123456') } };
    const session = sessionOf((talk) => [talk.user([image]), talk.user([image])]);
    expect(await page(session, { budget })).toMatch(/<img .*An image of 6 B is left out/s);
    expect((await page(session, { budget, full: true })).match(/<img /g)).toHaveLength(2);
  });
});

describe('edits', () => {
  it('shows what an overwrite removed, with the numbers of the lines', async () => {
    const structuredPatch = [{ oldStart: 7, newStart: 7, lines: [' a', '-gone', '-too', '+new', ' z'] }];
    const session = sessionOf((talk) => [
      talk.call('1', 'Write', { file_path: '/a.txt', content: 'a\nnew\nz\n' }),
      talk.result('1', 'Done.', { type: 'update', filePath: '/a.txt', structuredPatch }),
    ]);
    expect(patchLines(await page(session))).toEqual(['7  a', '8 -gone', '9 -too', '8 +new', '9  z']);
    expect(await exported(session)).toContain('```diff\n@@ -7,4 +7,3 @@\n a\n-gone\n-too\n+new\n z\n```');
  });

  it('compares a long edit before it cuts anything', async () => {
    const around = (line) => `${'same\n'.repeat(9000)}${line}\n${'same\n'.repeat(9000)}`;
    const input = { file_path: '/a', old_string: around('before'), new_string: around('after') };
    const session = sessionOf((talk) => [talk.call('1', 'Edit', input)]);
    for (const text of await bothFormats(session, { budget: { characters: 500, imageBytes: 0 } }))
      expect(text).toContain(' same\n-before\n+after\n same');
  });
});

it('links the files, subagents and commands at the top, and folds the earlier ones', async () => {
  const session = sessionOf((talk, { cwd }) => [
    talk.user('go'),
    ...Array.from({ length: 15 }, (_, n) => join(cwd, `src/deep/f${n}.ts`)).flatMap((filePath) => [
      talk.call(filePath, 'Write', { file_path: filePath, content: 'a' }),
      talk.result(filePath, 'ok', { filePath, structuredPatch: [] }),
    ]),
    talk.call('b', 'Bash', { command: 'make' }),
    talk.user([{ type: 'tool_result', tool_use_id: 'b', is_error: true, content: 'Exit code 2' }]),
    talk.call('s', 'Agent', { description: 'survey', prompt: 'Look.' }),
    talk.result('s', 'Seen.', { agentId: 'a1', prompt: 'Look.', status: 'completed' }),
  ]);
  session.writeSide('subagents/agent-a1.jsonl', conversation({ isSidechain: true }).user('Look.'));
  const html = await page(session);
  const links = [...html.matchAll(/<a href="#(.*?)">(.*?)<\/a>/g)];
  expect(links.map(([, , text]) => text)).toEqual(
    expect.arrayContaining(['src/deep/f0.ts', '[failed, exit code 2] make', '[completed] survey (a1)']),
  );
  expect(links.filter(([, id]) => !mainOf(html).includes(` id="${id}"`))).toEqual([]);
  expect(all(html, /<details><summary>(\(\d+ more.*?)<\/details>/g)).toEqual([
    expect.stringMatching(/^\(7 more\).*f6\.ts$/),
  ]);
  expect(html).toContain('<span class="subject">src/deep/</span><span class="file">f0.ts</span>');
});

it("shows plans, to-dos, subagents' prompts, notices and colours as a person reads them", async () => {
  const todos = [
    { content: 'Read', status: 'completed' },
    { content: 'Write', status: 'in_progress' },
  ];
  const session = sessionOf((talk) => [
    talk.call('1', 'ExitPlanMode', { plan: '# Plan\n\n- **first**' }),
    talk.call('2', 'TodoWrite', { todos }),
    talk.call('3', 'Agent', { description: 'survey', prompt: 'Find "it".\nThen stop.' }),
    talk.result('3', '\x1b[31mred\x1b[0m \x1b[2Kplain \x1b[1m\x1b[32mboth\x1b[39mbold'),
    talk.user(
      '<task-notification>\n<task-id>b1</task-id>\n<status>failed</status>\n<summary>a &amp; b failed</summary>\n</task-notification>',
    ),
  ]);
  const html = await page(session);
  for (const part of [
    '<li><strong>first</strong>',
    '<span class="ansi-red">red</span> plain <span class="ansi-green ansi-bold">both</span><span class="ansi-bold">bold',
  ])
    expect(html).toContain(part);
  for (const text of await bothFormats(session)) {
    expect(text).toMatch(/☑ Read\s*▶ Write.*Find "it"\.\s+>? ?Then stop.*red plain.*a \\?& b failed.*status: failed/s);
    expect(text).not.toMatch(/␛|\\n|<task|"content"/);
  }
});

it('highlights code in replies, commands, listings and patches, and changes none of its text', async () => {
  const code = 'const a = `<b>\n&`;';
  const session = sessionOf((talk) => [
    talk.reply(`\`\`\`ts\n${code}\n\`\`\``),
    talk.call('1', 'Bash', { command: 'echo "hi"' }),
    talk.call('2', 'Read', { file_path: '/a.ts' }),
    talk.result('2', '4\tconst a = `<b>\n5\t&`;'),
    talk.call('3', 'Write', { file_path: '/b.ts', content: code }),
  ]);
  const html = mainOf(await page(session));
  expect(html.match(/<pre.*?<\/pre>/gs).map((pre) => pre.includes('hljs-string'))).toEqual([true, true, true, true]);
  expect(patchLines(html)).toEqual(['4 const a = `<b>', '5 &`;', '1 +const a = `<b>', '2 +&`;']);
});

it('puts parallel calls in the order asked, each with its own result', async () => {
  const session = sessionOf((talk) => [
    ...['a', 'b', 'c'].map((id) => talk.call(id, 'Bash', { command: `run-${id}` })),
    ...['c', 'a'].map((id) => talk.result(id, `out-${id}`)),
  ]);
  expect(
    all(mainOf(await page(session)), /<details(.*?)<\/details>/gs).map((each) => each.replace(/^.*>/, '')),
  ).toEqual(['Bash run-arun-aout-a', 'Bash no result run-brun-b', 'Bash run-crun-cout-c']);
});

it('puts the brief beside its summary, once, although it came with the next prompt', async () => {
  const brief = '# claude-safe brief, written after a compaction\nAll is well.';
  const session = sessionOf((talk) => [
    talk.user('first'),
    talk.boundary({ logicalParentUuid: 'x' }),
    talk.user('Work was done.\nMore is left.', { isCompactSummary: true }),
    talk.user('second'),
    withFields(talk.user(''), {
      type: 'attachment',
      message: undefined,
      attachment: { type: 'hook_additional_context', content: [brief] },
    }),
  ]);
  await addToJournal(session.folder, { kind: 'brief', detail: brief }, session.folder.briefs);
  const labels = all(mainOf(await page(session)), /<(?:summary|h2[^>]*)>(<span.*?)<\/span>/g);
  expect(labels).toEqual(['User', 'Compaction 1', 'The summary', 'The brief', 'User']);
});

it("keeps a reply's line breaks, and gives its time and model", async () => {
  const message = { model: 'claude-test-1', content: [{ type: 'text', text: 'one\ntwo' }] };
  const session = sessionOf((talk) => [talk.reply('', { message })]);
  expect(await page(session)).toMatch(/claude-test-1.*2026-01-01 00:00 UTC.*one<br>\ntwo/);
  expect(await exported(session)).toContain('**Claude**, claude-test-1, 2026-01-01 00:00 UTC\n\n> one  \n> two');
});

it('lists every compaction, and marks on the chart only as many as fit a phone', async () => {
  const message = (n) => ({ id: `${n}`, content: [], usage: { input_tokens: 1000 } });
  const session = sessionOf((talk) =>
    Array.from({ length: 48 }, (_, n) => [
      talk.reply('', { message: message(n) }),
      talk.boundary({ logicalParentUuid: 'x' }),
    ]).flat(),
  );
  const html = await page(session);
  expect(/48 compactions<\/summary><ol>(.*?)<\/ol>/.exec(html)[1].match(/<li><a /g)).toHaveLength(48);
  const places = all(html, /class="mark compaction(?: narrow-only)?" style="left:([\d.]+)%/g).map(Number);
  expect(places.length).toBeGreaterThan(5);
  // A mark is 24 pixels wide, of about 300.
  for (const [index, place] of places.slice(1).entries()) expect(place - places[index]).toBeGreaterThan(8);
});

it('shows the subagents that 1.0 kept in the main file, each after its call, and counts their work', async () => {
  const session = sessionOf((talk) => {
    const helper = conversation({ isSidechain: true });
    const usage = { input_tokens: 700, output_tokens: 7 };
    return [
      talk.user('go'),
      talk.call('t', 'Task', { description: 'survey', prompt: 'Look around.' }),
      helper.user('Look around.'),
      helper.call('e', 'Write', {}),
      helper.result('e', 'ok', { filePath: '/by-helper.ts', structuredPatch: [] }),
      helper.reply('', { message: { id: 'm', usage, content: [{ type: 'text', text: 'I looked.' }] } }),
      withFields(talk.result('t', 'The report.'), { timestamp: '2026-01-01T00:00:09.000Z' }),
      talk.reply('Thanks.'),
    ];
  });
  for (const text of await bothFormats(session))
    expect(text).toMatch(
      /survey[^;]*by-helper\.ts.*700 in, 7 out.*The report\..*Subagent \(completed\): survey.*I looked\..*Thanks\./s,
    );
});

it('shows what it does not know, and marks what it cannot show without losing the rest', async () => {
  const session = sessionOf((talk) => [
    toLine({ type: 'invented-later', note: 'a new record' }),
    talk.user([{ type: 'hologram', caption: 'a new block' }]),
    'not JSON at all\n',
    talk.call('1', 'Tool', { deep: 'HERE' }).replace('"HERE"', `${'['.repeat(1e5)}${']'.repeat(1e5)}`),
    talk.reply(`${'> '.repeat(1e4)}deep prose`),
    talk.reply('| a |\n|---|\n| b | spare cell |'),
    talk.reply('The end.'),
  ]);
  for (const text of await bothFormats(session))
    expect(text).toMatch(
      /a new record.*a new block.*could not be read.*not JSON at all.*nested more than 100.*deep prose.*spare cell.*The end\./s,
    );
});
