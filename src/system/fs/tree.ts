import { readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { ifExists } from '../errors.ts';
import { removeIfEmpty } from './durable.ts';

export type SizedFile = { path: string; bytes: number; modifiedAt: number };

/** Every file below `dir`. Links are not followed. */
export async function listFiles(dir: string): Promise<SizedFile[]> {
  const files: SizedFile[] = [];
  for (const entry of (await ifExists(readdir(dir, { withFileTypes: true }))) ?? []) {
    const path = join(dir, entry.name);
    if (entry.isDirectory()) files.push(...(await listFiles(path)));
    const stats = entry.isFile() ? await ifExists(stat(path)) : undefined;
    if (stats) files.push({ path, bytes: stats.size, modifiedAt: stats.mtimeMs });
  }
  return files;
}

export async function removeFiles(files: SizedFile[]): Promise<void> {
  for (const { path } of files) await rm(path, { force: true });
}

export async function removeEmptyDirs(dir: string): Promise<void> {
  for (const entry of (await ifExists(readdir(dir, { withFileTypes: true }))) ?? []) {
    if (entry.isDirectory()) await removeEmptyDirs(join(dir, entry.name));
  }
  await removeIfEmpty(dir);
}

export function totalBytes(files: { bytes: number }[]): number {
  return files.reduce((sum, { bytes }) => sum + bytes, 0);
}
