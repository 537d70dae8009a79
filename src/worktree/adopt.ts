import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, join, relative } from 'node:path';
import type { SessionFolder } from '../store/session-folder.ts';
import { writeDurably } from '../system/fs/durable.ts';
import { listFiles } from '../system/fs/tree.ts';
import { filesDir, isSavedFileName, prepareDir, RECORD_KINDS } from './records.ts';

/** Adds the saved files that another copy of a session's folder has. Each is named by its hash, so none can conflict. */
export async function adoptSavedFiles(from: SessionFolder, to: SessionFolder): Promise<void> {
  // A record must never be there before the contents that it names.
  for (const kind of ['contents', ...RECORD_KINDS] as const)
    for (const { path } of await listFiles(filesDir(from, kind))) {
      if (!isSavedFileName(relative(from.path, path)) || existsSync(filesDir(to, kind, basename(path)))) continue;
      const bytes = await readFile(path);
      await writeDurably(join(await prepareDir(to, kind), basename(path)), (file) => file.writeFile(bytes));
    }
}
