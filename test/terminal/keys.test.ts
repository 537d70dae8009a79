import fc from 'fast-check';
import { expect, it } from 'vitest';
import { createKeyDecoder } from '../../src/terminal/keys.ts';

const SAMPLES = [
  ['a', ['text']],
  ['🙂', ['text']],
  ['\r', ['enter']],
  ['\x1b[13u', ['enter']],
  ['\x1b[13;2u', ['newline']],
  ['\x1b[27;2;13~', ['newline']],
  ['\x1b\r', ['newline']],
  ['\x1b[27u', ['escape']],
  ['\x1b[99;5u', ['interrupt']],
  ['\x1b[97;1:3u', []],
  ['\x7f', ['backspace']],
  ['\x1b[A', ['other']],
  ['\x1bOA', ['other']],
  ['\x1b[200~a\r\x1b[A\x03\x1b[201~', ['paste']],
  ['\x1b[I', []],
  ['\x1b[?62;22c', []],
  ['\x1b[<35;10;4M', []],
  ['\x1b[<0;10;4M', ['click']],
  ['\x1b]11;rgb:0/0/0\x07', []],
  ['\x1bP>|xterm\x1b\\', []],
];

it.each([...SAMPLES, ['\x1b', ['escape']]])('reads %j', (bytes, keys) => {
  expect(createKeyDecoder()(Buffer.from(bytes))).toEqual(keys);
});

it('reads the same keys wherever the chunks end', () => {
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...SAMPLES)), fc.array(fc.nat()), (samples, cuts) => {
      const bytes = Buffer.from(samples.map(([text]) => text).join(''));
      // A chunk that ends in a lone ESC is the Esc key.
      const ends = [
        ...cuts.map((cut) => cut % (bytes.length + 1)).filter((end) => bytes[end - 1] !== 0x1b),
        bytes.length,
      ].sort((a, b) => a - b);
      const decode = createKeyDecoder();
      expect(ends.flatMap((end, index) => decode(bytes.subarray(ends[index - 1] ?? 0, end)))).toEqual(
        samples.flatMap(([, keys]) => keys),
      );
    }),
  );
});

it('never yields more keys than it was given bytes', () => {
  const hostile = fc.array(fc.oneof(fc.constantFrom(...Buffer.from('\x1b\x1b[[;:0127u~M<OP]')), fc.nat(255)));
  fc.assert(
    fc.property(hostile, (bytes) => createKeyDecoder()(Buffer.from(bytes)).length <= bytes.length),
    { numRuns: 2000 },
  );
});
