// The notes that Claude Code keeps for a project lie in no session's transcript, and go when ~/.claude does. Each session
// saves them as it sees them, in the same store as the uncommitted files.

import { lstat, mkdir } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import { memoryDirFor } from '../claude/project.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { listSavedSessions } from '../store/sessions.ts';
import { ifExists } from '../system/errors.ts';
import { PRIVATE_DIR } from '../system/fs/durable.ts';
import { abbreviateHome } from '../system/fs/paths.ts';
import { statIfExists } from '../system/fs/stamp.ts';
import { listFiles } from '../system/fs/tree.ts';
import { count } from '../system/text/format.ts';
import { compareText, oneLine } from '../system/text/plain.ts';
import { contentPath, writeContents } from './contents.ts';
import { innerPathSchema, isInnerPath } from './paths.ts';
import { FileReader } from './read-files.ts';
import { addRecord, listRecords, readRecords } from './records.ts';
import { writeSavedFile } from './restore.ts';
import { type SavedFile, savedFileSchema } from './states.ts';

export const memorySchema = z.object({
  createdAt: z.iso.datetime(),
  /** The name of Claude Code's folder for the project. */
  project: innerPathSchema,
  /** Tells this folder from one that is made later under the same name. */
  folderId: z.string(),
  files: z.array(savedFileSchema),
  /** It was saved after a restore, which has dealt with every earlier record. */
  isRestored: z.optional(z.boolean()),
});

type Memory = z.infer<typeof memorySchema>;

type RestoredMemory = {
  dir: string;
  restored: string[];
  /** Notes that have been written anew since the loss, each with the file that holds its earlier version. */
  superseded: { path: string; copy: string }[];
};

export async function saveMemory(folder: SessionFolder, cwd: string, isRestored?: true): Promise<void> {
  const dir = memoryDirFor(cwd);
  const [folderId, paths] = [identify(dir), await listNotes(dir)];
  if (!folderId || paths.length === 0) return;
  const { files } = await writeContents(folder, (writer) => new FileReader().read(dir, paths, { writer }));
  const { value: last } = await readRecords(folder, 'memory', memorySchema).next();
  if (!isRestored && last?.folderId === folderId && isDeepStrictEqual(last.files, files)) return;
  const project = basename(dirname(dir));
  await addRecord(folder, 'memory', { createdAt: new Date().toISOString(), project, folderId, files, isRestored });
}

/**
 * Brings back the notes of the project around `cwd` that went with their folder, and replaces none. A note that was
 * deleted from a folder that is still in use was meant to go, and stays deleted. Resolves to what to tell the user.
 */
export async function restoreMemory(backupDir: string, cwd: string): Promise<string[]> {
  const dir = memoryDirFor(cwd);
  const lost = await findLostMemory(backupDir, dir);
  const result: RestoredMemory = { dir, restored: [], superseded: [] };
  if (!lost[0]) return [];
  await mkdir(dir, { recursive: true, mode: PRIVATE_DIR });
  const present = (await new FileReader().read(dir, await listNotes(dir))).files;
  for (const { folder, files } of lost)
    for (const file of files.filter((each) => !present.some((note) => isSameNote(note, each)))) {
      if (await ifExists(lstat(join(dir, file.path)))) {
        result.superseded.push({ path: file.path, copy: contentPath(folder, file.sha256) });
        continue;
      }
      await writeSavedFile(folder, { ...file, type: 'file' }, dir, undefined);
      result.restored.push(file.path);
      present.push(file);
    }
  await saveMemory(lost[0].folder, cwd, true);
  return describe(result);
}

function describe({ dir, restored, superseded }: RestoredMemory): string[] {
  const summary = `Restored ${count(restored.length, 'file')} of the project's memory to ${abbreviateHome(dir)}.`;
  const kept = superseded.map(
    ({ path, copy }) => `The memory's ${path} has been written anew, and was left as it is. The earlier one is ${copy}`,
  );
  return (restored.length > 0 ? [summary, ...kept] : kept).map(oneLine);
}

/** The last record of each memory folder that is gone or was emptied, the latest first. */
async function findLostMemory(backupDir: string, dir: string): Promise<(Memory & { folder: SessionFolder })[]> {
  const sessions = (await listSavedSessions(backupDir)).filter(({ manifest }) => manifest?.cwd && !manifest.purgedAt);
  const cwds = new Set(sessions.flatMap(({ manifest }) => manifest?.cwd ?? []));
  const ofProject = new Set([...cwds].filter((cwd) => memoryDirFor(cwd) === dir));
  const records: (Memory & { folder: SessionFolder })[] = [];
  for (const { folder } of sessions.filter(({ manifest }) => ofProject.has(manifest?.cwd ?? '')))
    records.push(...(await listRecords(folder, 'memory', memorySchema)).map((record) => ({ ...record, folder })));
  records.sort((a, b) => compareText(a.createdAt, b.createdAt));
  const open = records.slice(
    Math.max(
      0,
      records.findLastIndex(({ isRestored }) => isRestored),
    ),
  );
  const lastOfEach = new Map(open.map((record) => [record.folderId, record]));
  const isEmpty = (await listNotes(dir)).length === 0;
  // A session that was moved here does not add its old project's notes to those of this one.
  return [...lastOfEach.values()]
    .filter(({ folderId, project }) => isEmpty || (folderId !== identify(dir) && project === basename(dirname(dir))))
    .sort((a, b) => compareText(b.createdAt, a.createdAt));
}

async function listNotes(dir: string): Promise<string[]> {
  return (await listFiles(dir))
    .map(({ path }) => relative(dir, path))
    .filter(isInnerPath)
    .sort();
}

function isSameNote(a: SavedFile, b: SavedFile): boolean {
  return a.path === b.path && a.sha256 === b.sha256;
}

/** An inode's number is soon used again. Where no time of birth is kept, Node gives the time of the last change instead. */
function identify(dir: string): string | undefined {
  const stats = statIfExists(dir);
  return stats && `${stats.ino}-${stats.birthtimeMs}`;
}
