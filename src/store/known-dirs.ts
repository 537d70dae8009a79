import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import * as z from 'zod/mini';
import { ifReadable, ignoring, isUnusableFolder } from '../system/errors.ts';
import { makePrivateDir } from '../system/fs/durable.ts';
import { mountNoteFor } from '../system/fs/mounts.ts';
import { stateDir } from '../system/fs/paths.ts';
import { shortHash } from '../system/text/hash.ts';
import { backupRoot } from './backup-dir.ts';
import { readStored, writeStored } from './format.ts';

const entrySchema = z.object({ backupDir: z.string() });

/** Notes a backup dir and its disk. There is one file for each, so that terminals never contend for a list. */
export async function rememberBackupDir(backupDir: string): Promise<void> {
  const entry = { path: stateDir('backup-dirs', `${shortHash(backupDir, 16)}.json`), content: { backupDir } };
  try {
    for (const note of [entry, mountNoteFor(backupRoot(backupDir))]) {
      if (!note || existsSync(note.path)) continue;
      await makePrivateDir(dirname(note.path));
      await writeStored(note.path, note.content);
    }
  } catch (error) {
    // The backup is whole without it, and its setting or --backup-dir still finds it.
    if (!isUnusableFolder(error)) throw error;
  }
}

export async function knownBackupDirs(): Promise<string[]> {
  const names = (await ifReadable(readdir(stateDir('backup-dirs')))) ?? [];
  const dirs = await Promise.all(names.filter((name) => name.endsWith('.json')).map(readEntry));
  return dirs.filter((dir) => dir !== undefined);
}

// An entry that cannot be read hides no other, and --backup-dir still reaches its folder.
async function readEntry(name: string): Promise<string | undefined> {
  const reading = readStored(stateDir('backup-dirs', name), entrySchema);
  return (await ignoring(['DAMAGED_FILE', 'NEWER_FORMAT', 'EACCES'], reading))?.backupDir;
}
