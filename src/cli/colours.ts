import picocolors from 'picocolors';
import type { Style } from './output.ts';

export function colours(): Style {
  const { NO_COLOR, TERM } = process.env;
  return picocolors.createColors(process.stdout.isTTY === true && !NO_COLOR && TERM !== 'dumb');
}
