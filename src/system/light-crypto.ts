// What the launcher needs of node:crypto, which takes longer to load than all the rest of it.
import { closeSync, openSync, readSync } from 'node:fs';

export function randomUuid(): string {
  const bytes = Buffer.alloc(16);
  const source = openSync('/dev/urandom', 'r');
  readSync(source, bytes);
  closeSync(source);
  bytes.writeUInt8(0x40 | (bytes.readUInt8(6) & 0x0f), 6);
  bytes.writeUInt8(0x80 | (bytes.readUInt8(8) & 0x3f), 8);
  return bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** Twelve hex digits that tell our own texts apart. No defence against an attacker. */
export function shortHash(text: string): string {
  let [low, high] = [0x811c9dc5, 0x9e3779b9];
  // Four bytes at a time, since this runs once, before the engine has compiled it.
  const words = new Uint32Array(Math.ceil(Buffer.byteLength(text) / 4));
  Buffer.from(words.buffer).write(text);
  for (let index = 0; index < words.length; index++) {
    low = Math.imul(low ^ (low >>> 15) ^ (words[index] ?? 0), 0x01000193);
    high = Math.imul(high ^ (high >>> 13) ^ low, 0x85ebca6b);
  }
  return [low, high].map((part) => (part >>> 8).toString(16).padStart(6, '0')).join('');
}
