import { hash } from 'node:crypto';

/** Hex digits that tell texts apart in a file's name. */
export function shortHash(text: string, digits = 12): string {
  return hash('sha256', text, 'hex').slice(0, digits);
}

/**
 * The same for the launcher, which must not wait for Node's crypto module. It gives 12 digits, and does not
 * stand up to an attacker, so it is only for text of our own.
 */
export function quickHash(text: string): string {
  const length = Buffer.byteLength(text);
  const words = new Int32Array(Math.ceil(length / 4) + 1).fill(length, -1);
  Buffer.from(words.buffer).write(text);
  let [a, b] = [0x9e3779b9, 0x7f4a7c15];
  for (let index = 0; index < words.length; index++) {
    a = Math.imul(a ^ (words[index] as number), 0x85ebca6b);
    a ^= a >>> 15;
    b = Math.imul(b + a, 0xc2b2ae35);
    b ^= b >>> 13;
  }
  return [b, a]
    .map((half) => (half >>> 0).toString(16).padStart(8, '0'))
    .join('')
    .slice(0, 12);
}
