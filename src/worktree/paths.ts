import { lstat } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { ifExists } from '../system/errors.ts';

/** `.git` in any case and with the characters that macOS ignores in a name. A file put there could run as a hook. */
const GIT_FOLDER = /^\p{Cf}*\.\p{Cf}*g\p{Cf}*i\p{Cf}*t[\p{Cf}. ]*$/iu;

/** Whether a relative path stays inside its folder, and outside git's own files. */
export function isInnerPath(path: string): boolean {
  return !path.includes('\0') && path.split('/').every((part) => !/^\.{0,2}$/.test(part) && !GIT_FOLDER.test(part));
}

export const innerPathSchema = z.string().check(z.refine(isInnerPath));

/** The first of the folders on the way to `path` that is a file or a link instead. A link could lead out of `root`. */
export async function obstacleOnWayTo(root: string, path: string): Promise<string | undefined> {
  const parts = path.split('/');
  for (let depth = 1; depth < parts.length; depth++) {
    const parent = parts.slice(0, depth).join('/');
    const stats = await ifExists(lstat(join(root, parent)));
    if (!stats?.isDirectory()) return stats && parent;
  }
  return undefined;
}
