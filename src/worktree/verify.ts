import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type * as z from 'zod/mini';
import { parseStored } from '../store/format.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { explain, hasCode, ifReadable } from '../system/errors.ts';
import { writeDurably } from '../system/fs/durable.ts';
import { totalBytes } from '../system/fs/tree.ts';
import { contentPath, describeContent, readContent } from './contents.ts';
import { memorySchema } from './memory.ts';
import { FileReader, readBytes } from './read-files.ts';
import { idOfRecord, listRecordFiles, prepareDir, RECORD_KINDS, type RecordKind } from './records.ts';
import { listStates, lossSchema, type SavedFile, stateSchema } from './states.ts';

const SCHEMAS: Record<RecordKind, z.ZodMiniType<{ createdAt: string; files?: SavedFile[] }>> = {
  states: stateSchema,
  losses: lossSchema,
  memory: memorySchema,
};

/** Checks every record against its name, and every content that one names against its hash. */
export async function verifySavedFiles(
  folder: SessionFolder,
): Promise<{ files: number; bytes: number; problems: string[] }> {
  const problems: string[] = [];
  const contents = new Map<string, SavedFile>();
  const note = (error: unknown, more = ''): void => {
    if (!hasCode(error, 'DAMAGED_FILE', 'NEWER_FORMAT')) throw error;
    problems.push(explain(error) + more);
  };
  for (const kind of RECORD_KINDS)
    for (const { id, path } of await listRecordFiles(folder, kind)) {
      const text = await readFile(path, 'utf8');
      try {
        for (const file of parseStored(path, text, SCHEMAS[kind]).files ?? []) contents.set(file.sha256, file);
        if (idOfRecord(text) !== id) problems.push(`${path} does not match its saved hash.`);
      } catch (error) {
        note(error);
      }
    }
  for (const file of contents.values())
    await readContent(folder, file).catch((error) => note(error, ` It is a saved version of ${file.path}.`));
  return { files: contents.size, bytes: totalBytes([...contents.values()]), problems };
}

/** Replaces each damaged content whose file the worktree still has, just as it was saved. */
export async function mendSavedFiles(folder: SessionFolder): Promise<void> {
  const checked = new Set<string>();
  for (const { root, files } of (await listStates(folder)).reverse())
    for (const file of files) {
      if (checked.has(file.sha256)) continue;
      checked.add(file.sha256);
      if (await isWhole(folder, file)) continue;
      const [present] = (await new FileReader().read(root, [file.path])).files;
      const bytes = present && (await ifReadable(readBytes(join(root, file.path), present.type)));
      if (!bytes || (await describeContent(bytes)).sha256 !== file.sha256) continue;
      await prepareDir(folder, 'contents');
      await writeDurably(contentPath(folder, file.sha256), (handle) => handle.writeFile(bytes));
    }
}

async function isWhole(folder: SessionFolder, file: SavedFile): Promise<boolean> {
  try {
    await readContent(folder, file);
    return true;
  } catch (error) {
    if (hasCode(error, 'DAMAGED_FILE')) return false;
    throw error;
  }
}
