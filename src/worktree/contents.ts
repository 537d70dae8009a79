// The bytes of saved files. Each content is stored once in a session's folder, unchanged, under its SHA-256.

import { subtle } from 'node:crypto';
import { lstat, open, readFile, rename, rm, writeFile } from 'node:fs/promises';
import pLimit from 'p-limit';
import type { SessionFolder } from '../store/session-folder.ts';
import { ifExists, SafeError } from '../system/errors.ts';
import { PRIVATE_FILE, syncDir, temporaryBeside } from '../system/fs/durable.ts';
import { withFile } from '../system/fs/ranges.ts';
import { filesDir, prepareDir } from './records.ts';

export type Content = { sha256: string; bytes: number };

/** One fewer than Node has threads for files, so that the copying of the transcript always gets one. */
const SYNCS_AT_ONCE = 3;

export function contentPath(folder: SessionFolder, sha256: string): string {
  return filesDir(folder, 'contents', sha256);
}

/** Hashes on another thread, since this process also relays the user's keystrokes. */
export async function describeContent(bytes: Buffer): Promise<Content> {
  return { sha256: Buffer.from(await subtle.digest('SHA-256', bytes)).toString('hex'), bytes: bytes.length };
}

/** Throws `DAMAGED_FILE` rather than return other bytes than were saved. */
export async function readContent(folder: SessionFolder, { sha256, bytes }: Content): Promise<Buffer> {
  const path = contentPath(folder, sha256);
  const stats = await ifExists(lstat(path));
  const content = stats?.isFile() && stats.size === bytes ? await readFile(path) : undefined;
  if (content && (await describeContent(content)).sha256 === sha256) return content;
  throw new SafeError('DAMAGED_FILE', `${path} ${stats ? 'does not match its saved hash' : 'is missing'}.`);
}

export type ContentWriter = {
  has(content: Content): Promise<boolean>;
  add(content: Content, bytes: Buffer): Promise<void>;
};

/**
 * Stores what `work` adds. Syncing is the slow part and comes after all the copying, so that a command that cannot wait
 * any longer finds as many files as possible already copied.
 */
export async function writeContents<T>(folder: SessionFolder, work: (writer: ContentWriter) => Promise<T>): Promise<T> {
  const dir = await prepareDir(folder, 'contents');
  const temporaries = new Map<string, string>();
  const has = async ({ sha256, bytes }: Content): Promise<boolean> =>
    (await ifExists(lstat(contentPath(folder, sha256))))?.size === bytes || temporaries.has(sha256);
  async function add(content: Content, bytes: Buffer): Promise<void> {
    if ((await has(content)) || temporaries.has(content.sha256)) return;
    const temporary = temporaryBeside(contentPath(folder, content.sha256));
    temporaries.set(content.sha256, temporary);
    await writeFile(temporary, bytes, { mode: PRIVATE_FILE });
  }
  try {
    const result = await work({ has, add });
    await pLimit(SYNCS_AT_ONCE).map(temporaries, async ([sha256, temporary]) => {
      await withFile(open(temporary, 'r+'), (file) => file.sync());
      await rename(temporary, contentPath(folder, sha256));
    });
    if (temporaries.size > 0) await syncDir(dir);
    return result;
  } catch (error) {
    for (const temporary of temporaries.values()) await rm(temporary, { force: true });
    throw error;
  }
}
