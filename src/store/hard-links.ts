// Keeps a twin of a session's folder, made of hard links, and makes the folder again from its twin.

import { link, lstat, mkdir, open, readdir, rename, rm, utimes } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { hasCode, ifExists, ignoring } from '../system/errors.ts';
import { copyDurably, isTemporaryName, makePrivateDir, PRIVATE_DIR, temporaryBeside } from '../system/fs/durable.ts';
import { haveSameRange, withFile } from '../system/fs/ranges.ts';
import { statIfExists } from '../system/fs/stamp.ts';

export type Twins = { original: string; twin: string };

/** Locks, recordings, which expire, the caches beside the transcript, and what is on its way to or from a replica. */
const NOT_LINKED =
  /^(\.locks|terminal|transcript\/(?!index|digest)[^/]+\.json|transcript\/replica\/\w+\/(?!ledger\.json$).+)$/;
/** These only ever grow. The others are replaced as a whole, or never change. */
const GROWING = /^transcript\/side\/|\.jsonl$/;
const MANIFEST = 'manifest.json';
/** The coarsest clock of a file system. A folder this fresh can change again and keep its time. */
const SETTLED_MS = 2000;

/** A folder's time changes with its entries, so its twin is given that time to show that it has them all. */
export async function linkFolder(twins: Twins, name: string): Promise<void> {
  const [source, twin] = [join(twins.original, name), join(twins.twin, name)];
  const isCurrent = haveSameTime(source, twin);
  const { mtimeMs } = await lstat(source);
  const isSettled = Date.now() - mtimeMs > SETTLED_MS;
  if (!isCurrent) await mkdir(twin, { recursive: true, mode: PRIVATE_DIR });
  for (const entry of await readdir(source, { withFileTypes: true })) {
    if (isCurrent && !entry.isDirectory()) continue;
    const inner = join(name, entry.name);
    if (NOT_LINKED.test(inner) || isTemporaryName(entry.name)) continue;
    if (entry.isDirectory()) await ifExists(linkFolder(twins, inner));
    else if (entry.isFile()) await ifExists(linkFile(twins, inner));
  }
  if (!isCurrent && isSettled) await utimes(twin, new Date(), mtimeMs / 1000);
}

export function haveSameTime(a: string, b: string): boolean {
  const [first = Number.NaN, second = Number.NaN] = [a, b].map((path) => statIfExists(path)?.mtimeMs);
  // Node sets a time only to the microsecond.
  return Math.abs(first - second) < 0.01;
}

export async function linkFile(twins: Twins, name: string): Promise<void> {
  const [source, twin] = [join(twins.original, name), join(twins.twin, name)];
  const [original, linked] = await Promise.all([lstat(source), ifExists(lstat(twin))]);
  if (!linked) return linkIfAbsent(source, twin);
  if (linked.ino === original.ino) return;
  if (GROWING.test(name) && !(await startsWith(source, twin, linked.size))) {
    // The file was deleted and begun anew, so its twin is the only copy of what it held.
    const aside = `transcript/replaced/${Date.now()}-${basename(name).slice(-100)}`;
    for (const home of [twins.original, twins.twin]) {
      await makePrivateDir(dirname(join(home, aside)));
      await linkIfAbsent(twin, join(home, aside));
    }
  }
  await replaceLink(source, twin);
}

export async function replaceLink(source: string, twin: string): Promise<void> {
  const temporary = temporaryBeside(twin);
  await link(source, temporary);
  await rename(temporary, twin);
  // If another process has just made the same link, `rename` does nothing.
  await rm(temporary, { force: true });
}

function startsWith(path: string, start: string, length: number): Promise<boolean> {
  return withFile(open(path, 'r'), (a) => withFile(open(start, 'r'), (b) => haveSameRange(a, b, 0, length)));
}

/** The manifest goes last, since it is what makes the folder a backup. */
export async function linkBack(from: string, to: string, except?: string): Promise<void> {
  const entries = (await ifExists(readdir(from, { withFileTypes: true }))) ?? [];
  await makePrivateDir(to);
  for (const entry of entries.sort((a, b) => Number(a.name === MANIFEST) - Number(b.name === MANIFEST))) {
    const copy = entry.isDirectory() ? linkBack : copyBack;
    if (entry.name !== except && !isTemporaryName(entry.name))
      await ifExists(copy(join(from, entry.name), join(to, entry.name)));
  }
}

/** A new ~/.claude may be on another file system than the old one was. */
async function copyBack(from: string, to: string): Promise<void> {
  try {
    await linkIfAbsent(from, to);
  } catch (error) {
    if (!hasCode(error, 'EXDEV')) throw error;
    await copyDurably(from, to);
  }
}

async function linkIfAbsent(from: string, to: string): Promise<void> {
  await ignoring(['EEXIST'], link(from, to));
}
