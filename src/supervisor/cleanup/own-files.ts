import { readdir, rm, stat } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { isCheckpointName } from '../../handoff/checkpoint.ts';
import type { Manifest } from '../../store/manifest.ts';
import type { SessionFolder } from '../../store/session-folder.ts';
import { isTemporaryName, removeIfEmpty } from '../../system/durable.ts';
import { ifExists } from '../../system/errors.ts';
import { isRecordingName } from '../../terminal/recording.ts';
import { allGenerations, readIndex } from '../../transcripts/index-file.ts';

export type SizedFile = { path: string; bytes: number; modifiedAt: number };

const FIXED_NAMES = ['.gitignore', 'current-task.md', 'current-task.json', 'transcript/digest.json'];
const NAME_PATTERNS =
  /^(transcript\/(fragment-\d+-[0-9a-f]{8}\.txt|images\/[0-9a-f]{16}\.[a-z]+|replaced\/\d{13}-[^/]+)|\.locks\/\w+\/\d+\+[^/]+)$/;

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

/** The files of a session's folder that we wrote. The two that list the others come last, for a removal cut short. */
export async function listOwnFiles(folder: SessionFolder, manifest: Manifest): Promise<SizedFile[]> {
  const copies = allGenerations(await readIndex(folder)).map(({ file }) => `transcript/${file}`);
  const lists = ['transcript/index.json', 'manifest.json'];
  const named = new Set([...FIXED_NAMES, ...lists, ...copies, ...manifest.tasks.map(({ backupFile }) => backupFile)]);
  const nameOf = ({ path }: SizedFile): string => relative(folder.path, path);
  const isOwn = (file: SizedFile): boolean => {
    const [parent, base] = [dirname(file.path), file.path.slice(dirname(file.path).length + 1)];
    const isPatterned =
      (parent === folder.terminal && isRecordingName(base)) ||
      (parent === folder.checkpoints && isCheckpointName(base));
    return named.has(nameOf(file)) || NAME_PATTERNS.test(nameOf(file)) || isPatterned || isTemporaryName(base);
  };
  return (await listFiles(folder.path))
    .filter(isOwn)
    .sort((a, b) => lists.indexOf(nameOf(a)) - lists.indexOf(nameOf(b)));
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
