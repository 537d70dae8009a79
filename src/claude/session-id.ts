import { closeSync, openSync, readSync } from 'node:fs';

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

/** Ids become folder names, so only plain ones pass. */
export function isSessionId(text: string): boolean {
  return /^[0-9A-Za-z][\w-]{0,127}$/.test(text);
}

/** The only kind of id that Claude Code takes on its command line. */
export function isUuid(text: string): boolean {
  return UUID.test(text);
}

/** A version 4 UUID, made without Node's crypto module, which Claude Code would have to wait for. */
export function randomSessionId(): string {
  const bytes = Buffer.alloc(16);
  const source = openSync('/dev/urandom', 'r');
  readSync(source, bytes);
  closeSync(source);
  const hex = bytes.toString('hex');
  const variant = '89ab'[bytes.readUInt8(8) >> 6];
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-${variant}${hex.slice(17, 20)}-${hex.slice(20)}`;
}
