import { type FileHandle, mkdir, open, rename, rm, rmdir } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { ignoring } from '../errors.ts';
import { assertMounted } from './mounts.ts';
import { readChunks, withFile, writeAll } from './ranges.ts';

export const PRIVATE_FILE = 0o600;
export const PRIVATE_DIR = 0o700;

type Content = string | Uint8Array | ((file: FileHandle) => Promise<void>);

let serial = 0;

/** Replaces `path` so that a crash or a power cut leaves the old content or the new, never a mix. */
export async function writeDurably(path: string, content: Content): Promise<void> {
  const temporary = temporaryBeside(path);
  try {
    await withFile(open(temporary, 'w', PRIVATE_FILE), async (file) => {
      await (typeof content === 'function' ? content(file) : file.writeFile(content));
      await file.sync();
    });
    await rename(temporary, path);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  }
  await syncDir(dirname(path));
}

export function temporaryBeside(path: string): string {
  return join(dirname(path), `.claude-safe-${process.pid}-${++serial}.tmp`);
}

/** Whether `name` is what a killed `writeDurably` leaves behind. */
export function isTemporaryName(name: string): boolean {
  return /^\.claude-safe-\d+-\d+\.tmp$/.test(name);
}

/** Refuses to make a folder underneath the mount point of a backup disk that is away. */
export async function makePrivateDir(path: string): Promise<void> {
  assertMounted(path);
  const firstCreated = await mkdir(path, { recursive: true, mode: PRIVATE_DIR });
  for (let dir = resolve(path); firstCreated && dir.startsWith(resolve(firstCreated)); dir = dirname(dir))
    await syncDir(dirname(dir));
}

/** A new or renamed file survives a power cut only once its folder is synced too. */
export async function syncDir(path: string): Promise<void> {
  await withFile(open(path, 'r'), (dir) => dir.sync());
}

export async function removeIfEmpty(dir: string): Promise<void> {
  await ignoring(['ENOENT', 'ENOTEMPTY', 'EEXIST', 'ENOTDIR'], rmdir(dir));
}

/** `writeDurably` for a stream, with its folder. `beforeReplacing` can still call it off by throwing. */
export async function writeLines(
  path: string,
  lines: AsyncIterable<Buffer>,
  beforeReplacing?: () => void,
): Promise<void> {
  await makePrivateDir(dirname(path));
  await writeDurably(path, async (file) => {
    await writeAll(file, lines);
    await file.sync();
    beforeReplacing?.();
  });
}

/** Copies as much of a file as it holds when it is opened. */
export function copyDurably(from: string, to: string): Promise<void> {
  return withFile(open(from, 'r'), async (file) => writeLines(to, readChunks(file, 0, (await file.stat()).size)));
}
