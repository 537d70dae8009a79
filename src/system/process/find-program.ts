import { accessSync, constants, statSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { hasCode } from '../errors.ts';

/** Each executable `name` on the search path, in order. Relative entries are skipped: a project could supply those. */
export function* findPrograms(name: string, searchPath: string = process.env.PATH ?? ''): Generator<string> {
  for (const dir of searchPath.split(':')) {
    if (isAbsolute(dir) && isExecutable(join(dir, name))) yield join(dir, name);
  }
}

export function isExecutable(path: string): boolean {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch (error) {
    if (hasCode(error, 'EACCES', 'ENOTDIR', 'ELOOP', 'ENAMETOOLONG')) return false;
    throw error;
  }
}
