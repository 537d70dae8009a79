import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { renderCheckpoint } from '../../src/handoff/checkpoint-text.ts';
import { renderReport } from '../../src/reports/report.ts';
import { quickHash } from '../../src/system/text/hash.ts';
import { head, printable, shellQuote } from '../../src/system/text/plain.ts';

it('keeps as much as fits, and never half a character', () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom('a', '🙂') }), fc.nat(12), (text, limit) => {
      const longest = [...text].reduce(
        (kept, _, index, all) =>
          all.slice(0, index + 1).join('').length <= limit ? all.slice(0, index + 1).join('') : kept,
        '',
      );
      expect(head(text, limit)).toBe(longest);
    }),
  );
});

it('removes what could drive a terminal, and nothing else', () => {
  const harmless = fc.constantFrom('q', '世', '🙂', '\n', '\t', ' ');
  const hostile = fc.constantFrom('\x1b[2J', '\x1b]0;title\x07', '\x9b31m', '\r', '\x00', '\u202e');
  fc.assert(
    fc.property(fc.array(fc.tuple(harmless, hostile)), (pairs) => {
      expect(printable(pairs.flat().join(''))).toBe(pairs.map(([text]) => text).join(''));
    }),
  );
  fc.assert(
    fc.property(
      fc.string({ unit: fc.constantFrom(...'\x1b[]0;2J\x07\x9b\r\n\ta\u202e') }),
      (text) => !/[^\n\t -~]/.test(printable(text)),
    ),
  );
});

it('keeps escape sequences in a saved report and checkpoint visible, and harmless', () => {
  const text = 'a\x1b[2Jb\rc\x9bd\r\n';
  const shown = 'a␛[2Jb␍c\\u009bd\r\n';
  expect(
    renderReport({ taskId: 'a', description: 'd', status: 'completed', reports: [text], unfinished: [] }),
  ).toContain(shown);
  expect(renderCheckpoint({ task: 't', nextAction: 'a\x1b[2Jb', savedAt: 'now' })).toContain('a␛[2Jb');
});

it('quotes any words so that sh gives them back', () => {
  const words = fc.sample(fc.string({ unit: fc.constantFrom(...`a '"$\`\\\n*~=#;é`) }), 200);
  expect(execFileSync('sh', ['-c', `printf '%s\\0' ${words.map(shellQuote).join(' ')}`], { encoding: 'utf8' })).toBe(
    `${words.join('\0')}\0`,
  );
});

it('gives a different quick hash for each change of one character, and for each length', () => {
  const text = 'é-0123456789'.repeat(200);
  const changed = [...text].flatMap((_, at) =>
    ['x', '\x80'].map((char) => text.slice(0, at) + char + text.slice(at + 1)),
  );
  const hashes = [text, ...changed, '', '\0', '\0\0', '\0\0\0\0'].map(quickHash);
  expect(new Set(hashes).size).toBe(hashes.length);
  expect(hashes.filter((hash) => !/^[0-9a-f]{12}$/.test(hash))).toEqual([]);
});
