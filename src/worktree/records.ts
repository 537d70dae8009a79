// The small files that say which contents belong together. Each is written once and named by its time and its hash, so
// there is no index to lock, and two machines never choose the same name.

import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type * as z from 'zod/mini';
import { FORMAT_VERSION, readStored } from '../store/format.ts';
import { updateManifest } from '../store/manifest.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { hasCode, ifReadable } from '../system/errors.ts';
import { makePrivateDir, writeDurably } from '../system/fs/durable.ts';
import { shortHash } from '../system/text/hash.ts';

export const RECORD_KINDS = ['states', 'losses', 'memory'] as const;
export type RecordKind = (typeof RECORD_KINDS)[number];
export type RecordFile = { id: string; path: string };

const RECORD_NAME = /^\d{13}-([0-9a-f]{10})\.json$/;

export function filesDir(folder: SessionFolder, ...segments: string[]): string {
  return join(folder.path, 'files', ...segments);
}

/** Whether we wrote the file with this name, which is relative to the session's folder. */
export function isSavedFileName(name: string): boolean {
  const [, kind = '', base = ''] = /^files\/(\w+)\/([^/]+)$/.exec(name) ?? [];
  if (kind === 'contents') return /^[0-9a-f]{64}$/.test(base);
  return name === 'files/.gitignore' || (RECORD_KINDS.some((each) => each === kind) && RECORD_NAME.test(base));
}

/** Makes a folder below `files/`, and the session's folder if that is new or has vanished. */
export async function prepareDir(folder: SessionFolder, name: RecordKind | 'contents'): Promise<string> {
  const dir = filesDir(folder, name);
  if (existsSync(dir) && existsSync(folder.manifest)) return dir;
  await updateManifest(folder);
  await makePrivateDir(dir);
  // The backups may lie inside the project, where they must not be committed.
  if (!existsSync(filesDir(folder, '.gitignore'))) await writeDurably(filesDir(folder, '.gitignore'), '*\n');
  return dir;
}

export function idOfRecord(text: string): string {
  return shortHash(text, 10);
}

export async function addRecord<T extends { createdAt: string }>(
  folder: SessionFolder,
  kind: RecordKind,
  record: T,
): Promise<T & { id: string }> {
  const text = `${JSON.stringify({ formatVersion: FORMAT_VERSION, ...record })}\n`;
  const id = idOfRecord(text);
  const time = String(Date.parse(record.createdAt)).padStart(13, '0');
  await writeDurably(join(await prepareDir(folder, kind), `${time}-${id}.json`), text);
  return { ...record, id };
}

/** Oldest first. */
export async function listRecordFiles(folder: SessionFolder, kind: RecordKind): Promise<RecordFile[]> {
  const names = (await ifReadable(readdir(filesDir(folder, kind)))) ?? [];
  return names.sort().flatMap((name) => {
    const id = RECORD_NAME.exec(name)?.[1];
    return id ? [{ id, path: filesDir(folder, kind, name) }] : [];
  });
}

/** Newest first. A damaged record hides no other; `verify` names it. One of a newer format is refused. */
export async function* readRecords<T>(
  folder: SessionFolder,
  kind: RecordKind,
  schema: z.ZodMiniType<T>,
): AsyncGenerator<T & { id: string }> {
  for (const { id, path } of (await listRecordFiles(folder, kind)).reverse()) {
    try {
      const record = await readStored(path, schema);
      if (record) yield { ...record, id };
    } catch (error) {
      if (!hasCode(error, 'DAMAGED_FILE')) throw error;
    }
  }
}

/** Oldest first. */
export async function listRecords<T>(
  folder: SessionFolder,
  kind: RecordKind,
  schema: z.ZodMiniType<T>,
): Promise<(T & { id: string })[]> {
  const records: (T & { id: string })[] = [];
  for await (const record of readRecords(folder, kind, schema)) records.push(record);
  return records.reverse();
}
