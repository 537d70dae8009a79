// Which files of a session's folder the replica holds. Paths here are relative to that folder.

import { readdirSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { ifExistsSync } from '../system/errors.ts';
import { isTemporaryName } from '../system/fs/durable.ts';
import { statIfExists } from '../system/fs/stamp.ts';

export const MANIFEST = 'manifest.json';
export const INDEX = 'transcript/index.json';
/** What this machine knows about its replicas of the session. */
export const LEDGER_DIR = 'transcript/replica';

/** Locks, recordings, the ledger, images that the transcript has too, and what was taken out on purpose. A Mac ignores case. */
const STAYS_LOCAL = /^(\.|(terminal|transcript\/(replica|replaced|pasted))(\/|$))/i;
/** These can be made again from the transcript, change with it, and are read without being validated. */
const CACHE = /^transcript\/(?!(index|digest)\.json$)[^/]+\.json(\/|$)/i;

export type LocalFile = { path: string; size: number; stamp: string; stats: Stats };

/** This also decides where a segment, which is outside input, may write. */
export function isReplicated(path: string): boolean {
  const isPlain = (part: string): boolean => !/^\.{0,2}$|\0/.test(part) && !isTemporaryName(part);
  return path.split('/').every(isPlain) && !STAYS_LOCAL.test(path) && !CACHE.test(path);
}

/** The two files that list the others. They are replaced at every change, and can be large. */
export function isList(path: string): boolean {
  return path === MANIFEST || path === INDEX;
}

/** The number of the transcript's generation that `path` is, if it is one. */
export function generationOf(path: string): number | undefined {
  const number = /^transcript\/main-([1-9]\d{0,8})\.jsonl$/.exec(path)?.[1];
  return number ? Number(number) : undefined;
}

/** Links are not followed. */
export function listContents(root: string, below = ''): LocalFile[] {
  return (ifExistsSync(() => readdirSync(join(root, below), { withFileTypes: true })) ?? []).flatMap((entry) => {
    const path = below + entry.name;
    if (!isReplicated(path)) return [];
    if (entry.isDirectory()) return listContents(root, `${path}/`);
    const stats = entry.isFile() ? statIfExists(join(root, path)) : undefined;
    // The stamp leaves out the change time, which a new hard link moves.
    return stats ? { path, size: stats.size, stamp: `${stats.ino}:${stats.size}:${stats.mtimeMs}`, stats } : [];
  });
}
