import type { Stats } from 'node:fs';
import { statSync } from 'node:fs';
import { ifExistsSync } from '../errors.ts';

export function statIfExists(path: string): Stats | undefined {
  return ifExistsSync(() => statSync(path, { throwIfNoEntry: false }));
}

/** Changes whenever the file is written or replaced. Undefined if there is none. */
export function stampOf(path: string): string | undefined {
  const stats = statIfExists(path);
  return stats && stampFrom(stats);
}

export function stampFrom({ ino, size, ctimeMs }: Stats): string {
  return `${ino}:${size}:${ctimeMs}`;
}
