import { appendFile, readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import * as z from 'zod/mini';
import { ifExists } from '../system/errors.ts';
import { makePrivateDir, PRIVATE_FILE } from '../system/fs/durable.ts';
import { parseJson } from '../system/fs/json-file.ts';
import { FORMAT_VERSION } from './format.ts';
import { updateManifest } from './manifest.ts';
import type { SessionFolder } from './session-folder.ts';

const END_REASONS = ['exit', 'hang-up', 'crash', 'cleared', 'moved', 'unknown'] as const;

const entrySchema = z.object({
  formatVersion: z.int().check(z.lte(FORMAT_VERSION)),
  at: z.string(),
  /** `start`, `restart`, `wait`, `rescue`, `unseen`, `joined`, `gave-up` or `end`. A later release may add kinds. */
  kind: z.string(),
  detail: z.optional(z.string()),
  /** Of an `end`. */
  reason: z.optional(z.enum(END_REASONS)),
});

export type EndReason = (typeof END_REASONS)[number];
export type JournalEntry = Omit<z.infer<typeof entrySchema>, 'formatVersion'>;

/** Adds to what happened to a session's runs, which its transcript does not show. */
export async function addToJournal(
  folder: SessionFolder,
  entry: Omit<JournalEntry, 'at'>,
  path = folder.journal,
): Promise<void> {
  const line = JSON.stringify({ formatVersion: FORMAT_VERSION, at: new Date().toISOString(), ...entry });
  // Refuses a folder of a newer format, and makes one that has vanished.
  await updateManifest(folder);
  await makePrivateDir(dirname(path));
  // The newline comes first, so that a line torn by a crash takes no other with it.
  await appendFile(path, `\n${line}`, { mode: PRIVATE_FILE, flush: true });
}

export async function readJournal(folder: SessionFolder, path = folder.journal): Promise<JournalEntry[]> {
  const lines = ((await ifExists(readFile(path, 'utf8'))) ?? '').split('\n');
  return lines
    .flatMap((line) => entrySchema.safeParse(parseJson(line)).data ?? [])
    .map(({ formatVersion: _, ...entry }) => entry);
}
