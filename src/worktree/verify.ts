import { readFile } from 'node:fs/promises';
import type * as z from 'zod/mini';
import { parseStored } from '../store/format.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { explain, hasCode } from '../system/errors.ts';
import { totalBytes } from '../system/fs/tree.ts';
import { readContent } from './contents.ts';
import { memorySchema } from './memory.ts';
import { idOfRecord, listRecordFiles, RECORD_KINDS, type RecordKind } from './records.ts';
import { lossSchema, type SavedFile, stateSchema } from './states.ts';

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
