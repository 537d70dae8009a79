import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { head, printable, shellQuote } from '../../src/system/text/plain.ts';

it('never cuts a character in half', () => {
  fc.assert(
    fc.property(
      fc.string({ unit: fc.constantFrom('a', '🙂') }),
      fc.nat(12),
      (text, limit) => head(text, limit).isWellFormed() && head(text, limit).length <= limit,
    ),
  );
});

it('leaves no control character but newline and tab', () => {
  const hostile = fc.string({ unit: fc.constantFrom(...'\x1b[]0;2J\x07\x9b\r\n\ta\u202e') });
  fc.assert(fc.property(hostile, (text) => !/[^\n\t -~]/.test(printable(text))));
});

it('quotes any words so that sh gives them back', () => {
  const words = fc.sample(fc.string({ unit: fc.constantFrom(...`a '"$\`\\\n*~=#;é`) }), 200);
  expect(execFileSync('sh', ['-c', `printf '%s\\0' ${words.map(shellQuote).join(' ')}`], { encoding: 'utf8' })).toBe(
    `${words.join('\0')}\0`,
  );
});
