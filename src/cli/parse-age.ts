import parseDuration from 'parse-duration';
import { usageError } from '../system/errors.ts';

/** In milliseconds. A number alone counts days. */
export function parseAge(text: string): number {
  const ms = /^\s*\d/.test(text) ? parseDuration(Number.isNaN(Number(text)) ? text : `${text}d`) : null;
  if (ms === null) throw usageError(`"${text}" is not an age.`, 'Write it like 12h, 30d or 8w.');
  return ms;
}
