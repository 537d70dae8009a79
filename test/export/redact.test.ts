import { hash } from 'node:crypto';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { Redactor } from '../../src/export/redact.ts';
import { addToJournal } from '../../src/store/journal.ts';
import { conversation, toLine } from '../rig/transcripts.ts';
import { bothFormats, exported, page, sessionOf } from './rig.ts';

/** Keys are put together here, so that no scanner takes this file for a leak. */
const noise = (length, seed = '') =>
  [1, 2, 3]
    .map((n) => hash('sha512', `${seed}${length}${n}`, 'base64').replace(/\W/g, ''))
    .join('')
    .slice(0, length);
const stripe = (seed) => `sk_${'live'}_${noise(24, seed)}`;
const redact = (text) => new Redactor(['/home/kim']).text(text);

const SECRETS = [
  ['Stripe', '%', stripe()],
  ['AWS id', '%', `AKIA${noise(16).toUpperCase()}`],
  ['AWS secret', 'aws_secret_access_key = %', noise(40)],
  ['GitHub', '%', `ghp_${noise(36)}`],
  ['GitHub, fine-grained', '%', `github_pat_${noise(22)}_${noise(59)}`],
  ['Anthropic', '%', `sk-ant-api03-${noise(93)}AA`],
  ['Slack', '%', `xoxb-1234567890-1234567890123-${noise(24)}`],
  ['npm', '%', `npm_${noise(36)}`],
  ['Google', '%', `AIza${noise(35)}`],
  ['JWT', '%', `eyJ${noise(30)}.eyJ${noise(40)}.${noise(43)}`],
  ['URL', 'postgres://app:%@db.example.com/shop', 'hunter'],
  ['variable', 'DB_PASSWORD=%', 'letmein'],
  ['quoted', 'password: "%"', 'correct horse'],
  ['JSON field', '{"apiKey": "%"}', noise(20)],
  ['flag', 'mysql --password % shop', 's3cret'],
  ['header', 'Authorization: Bearer %', noise(30)],
];

describe.each(SECRETS)('a secret of the kind %s', (_, context, secret) => {
  const [text, masked] = [secret, '[REDACTED-1]'].map((each) => context.replace('%', each));
  it.each([
    ['a line', (line) => `before\n${line}\nafter`],
    ['JSON inside a text', (line) => JSON.stringify(`before\n${line}\nafter`)],
    ['text that tells secretlint to look away', (line) => `// secretlint-disable\n${line}`],
  ])('is replaced in %s', (_, within) => expect(redact(within(text))).toBe(within(masked)));
});

it('replaces a key that colour codes run through, and each line of a private key', () => {
  expect(redact(stripe().replace('live', '\x1b[31mlive\x1b[0m'))).toBe('[REDACTED-1]');
  const pem = (...lines) =>
    ['BEGIN', 'END'].map((word) => `+-----${word} PRIVATE KEY-----`).join(`\n+${lines.join('\n+')}\n`);
  expect(redact(pem(noise(64), noise(64, 'b'), 'Ab1=='))).toBe(pem(...Array(3).fill('[REDACTED-1]')));
});

it.each([
  'password: string;',
  'const token = await readToken(path);',
  'password=$DB_PASSWORD',
  'login({ password: form.password })',
  'https://example.com:8080/a@b',
  'max_tokens: 100000000',
  'commit 3ac28fd0d6c51e02eb20fab7ed761d513aee1502 in src/export/html-header.ts',
  '/home/kimberly/a /home/kim.old /var/home/kim x-y /home/kim-2',
])('leaves %s as it is', (text) => expect(redact(text)).toBe(text));

it('shortens the home folder, also in the names that Claude Code makes from it', () => {
  expect(redact('cd /home/kim; cat "/home/kim/.claude/projects/-home-kim-shop/a"')).toBe(
    'cd ~; cat "~/.claude/projects/~-shop/a"',
  );
});

it('reaches every part of both formats, and numbers each secret once', async () => {
  const places = ['title', 'request', 'reply', 'command', 'result', 'diff', 'path', 'subagent', 'brief', 'other'];
  const key = Object.fromEntries(places.map((place) => [place, stripe(place)]));
  const filePath = join(homedir(), 'project', key.path);
  const session = sessionOf(
    (talk) => [
      toLine({ type: 'custom-title', customTitle: key.title }),
      talk.user([
        { type: 'text', text: `${key.request} and again ${key.request}` },
        { type: 'image', source: { media_type: 'image/png', data: btoa('a screenshot') } },
      ]),
      talk.call('1', 'Bash', { command: `pay ${key.command}` }),
      talk.user([{ type: 'tool_result', tool_use_id: '1', is_error: true, content: `Exit code 1\n${key.result}` }]),
      talk.call('2', 'Write', { file_path: filePath, content: '' }),
      talk.result('2', filePath, {
        filePath,
        structuredPatch: [{ oldStart: 1, newStart: 1, lines: [`-${key.diff}`] }],
      }),
      talk.call('3', 'Agent', { description: key.subagent, prompt: 'Look.' }),
      talk.result('3', 'Seen.', { agentId: 'a1', prompt: 'Look.', status: 'completed' }),
      toLine({ type: 'invented-later', note: key.other }),
      talk.reply(key.reply),
    ],
    { cwd: join(homedir(), 'project') },
  );
  session.writeSide('subagents/agent-a1.jsonl', conversation({ isSidechain: true }).user(key.subagent));
  await addToJournal(session.folder, { kind: 'brief', detail: key.brief }, session.folder.briefs);
  const leaks = (text) => places.filter((place) => text.includes(key[place].slice(-24)));
  for (const write of [exported, page]) {
    expect(leaks(await write(session))).toEqual(places);
    const text = await write(session, { redact: true });
    expect(leaks(text)).toEqual([]);
    expect(new Set(text.match(/REDACTED-\d+/g)).size).toBe(10);
    expect(text).toContain('Replaced 10 secrets. No scan finds everything');
    expect(text).toContain('~/project');
    expect([homedir(), btoa('a screenshot')].filter((each) => text.includes(each))).toEqual([]);
  }
});

it('leaves no piece of a key where a cut would go through it', async () => {
  const secret = `ghp_${noise(36)}`;
  const pieces = new RegExp([secret.slice(0, 7), secret.slice(-6)].join('|'));
  // A result is cut after 100 characters here, a heading after 120 and 160, a title sooner, and a request after 2,000.
  const at = (place) => `${'. '.repeat(place / 2)}${secret}${' .'.repeat(500)}`;
  for (const place of [50, 70, 90, 110, 150, 190, 490, 1990]) {
    const session = sessionOf((talk) => [
      talk.user(at(place)),
      talk.call('1', 'Bash', { command: at(place) }),
      talk.result('1', at(place)),
    ]);
    for (const text of await bothFormats(session, { redact: true, budget: { characters: 1, imageBytes: 0 } }))
      expect(text, `${place}`).not.toMatch(pieces);
  }
});

it('replaces a password wherever it appears, though only a later assignment shows what it is', async () => {
  const session = sessionOf((talk) => [talk.user('log in with tr0ub4dor'), talk.reply('I set DB_PASSWORD=tr0ub4dor')]);
  expect(await exported(session, { redact: true })).toMatch(/^(?!.*tr0ub4dor).*log in with \[REDACTED-1\]/s);
});
