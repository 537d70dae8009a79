import { hash } from 'node:crypto';

/** Hex digits that tell texts apart in a file's name. */
export function shortHash(text: string, digits = 12): string {
  return hash('sha256', text, 'hex').slice(0, digits);
}
