// When a disk is unmounted, its mount point stays behind as an ordinary folder. Files written there land on the wrong
// disk, and are hidden once the right one is back. So we note which of our folders are on a disk of their own.
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { ifExistsSync, SafeError } from '../errors.ts';
import { shortHash } from '../text/hash.ts';
import { isObject, parseJson } from './json-file.ts';
import { isWithin, stateDir } from './paths.ts';
import { statIfExists } from './stamp.ts';

/** Where macOS and Linux make a folder for each disk that is plugged in, and remove it again afterwards. */
const HOLDS_MOUNT_POINTS = /^\/(Volumes|mnt|net|(run\/)?media(\/[^/]+)?)$/;

/** The file that says which disk `dir` is on, and what it should hold. Undefined if `dir` is on the file's own disk. */
export function mountNoteFor(dir: string): { path: string; content: { dir: string; mountPoint: string } } | undefined {
  if (!existsSync(dir)) return undefined;
  let mountPoint = realpathSync(dir);
  while (mountPoint !== '/' && !isMountPoint(mountPoint)) mountPoint = dirname(mountPoint);
  if (mountPoint === '/' || statSync(dir).dev === statSync(nearestExisting(stateDir())).dev) return undefined;
  return { path: stateDir('disks', `${shortHash(dir, 16)}.json`), content: { dir, mountPoint } };
}

/** Throws `NOT_MOUNTED` if `path` is in a folder whose disk is away. */
export function assertMounted(path: string): void {
  if (!existsSync(stateDir('disks'))) return;
  for (const name of ifExistsSync(() => readdirSync(stateDir('disks'))) ?? []) {
    const note = parseJson(ifExistsSync(() => readFileSync(stateDir('disks', name), 'utf8')) ?? '');
    if (!isObject(note) || !isWithin(path, String(note.dir)) || isMountPoint(String(note.mountPoint))) continue;
    throw new SafeError('NOT_MOUNTED', `The backup disk is not mounted at ${note.mountPoint}.`, {
      hint: `Mount it, or if it is gone for good, delete ${stateDir('disks', name)}.`,
    });
  }
}

/** Whether a folder that is missing may only be on a disk that is not mounted at the moment. */
export function mayBeUnmounted(missingDir: string): boolean {
  const above = nearestExisting(missingDir);
  return HOLDS_MOUNT_POINTS.test(above) || ifExistsSync(() => readdirSync(above))?.length === 0;
}

function isMountPoint(dir: string): boolean {
  const stats = statIfExists(dir);
  return stats !== undefined && stats.dev !== statSync(dirname(dir)).dev;
}

function nearestExisting(path: string): string {
  return existsSync(path) ? path : nearestExisting(dirname(path));
}
