import { join } from 'node:path';
import { projectsDir } from '../claude/paths.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { hasCode } from '../system/errors.ts';
import { listFiles } from '../system/fs/tree.ts';
import { readContent } from './contents.ts';
import { memorySchema } from './memory.ts';
import { blobId, findBlobs } from './objects.ts';
import { FileReader, readBytes } from './read-files.ts';
import { readRecords } from './records.ts';
import { type Loss, listLosses, listStates, type SavedFile, type State } from './states.ts';

type Version = { file: SavedFile; head: string | null; wasLost: boolean };

/**
 * Whether some saved version of a file is now neither in its worktree nor in git. A draft of a file that was then worked
 * on further does not count, or every session would be kept for good. What cannot be checked does count.
 */
export async function holdsLastCopyOfFiles(folder: SessionFolder): Promise<boolean> {
  try {
    const [states, losses] = [await listStates(folder), await listLosses(folder)];
    for (const root of new Set(states.map((state) => state.root))) {
      const here = states.filter((state) => state.root === root);
      if (await holdsLastVersion(folder, root, versionsIn(here, losses))) return true;
    }
    return false;
  } catch (error) {
    if (hasCode(error, 'GIT_FAILED', 'DAMAGED_FILE', 'NEWER_FORMAT')) return true;
    throw error;
  }
}

/** Notes are rewritten and deleted in normal use, so this is only about a memory folder that is gone or empty. */
export async function holdsLastCopyOfMemory(folder: SessionFolder): Promise<boolean> {
  const { value: last } = await readRecords(folder, 'memory', memorySchema).next();
  return last !== undefined && (await listFiles(join(projectsDir(), last.project, 'memory'))).length === 0;
}

function versionsIn(states: State[], losses: Loss[]): Version[] {
  const versions = new Map<string, Version>();
  for (const { id, head, files, isUndo = false } of states) {
    const lost = new Set(losses.flatMap(({ stateId, paths }) => (stateId === id ? paths : [])));
    for (const file of files) {
      const key = file.sha256 + file.path;
      versions.set(key, { file, head, wasLost: isUndo || lost.has(file.path) || versions.get(key)?.wasLost === true });
    }
  }
  return [...versions.values()];
}

async function holdsLastVersion(folder: SessionFolder, root: string, versions: Version[]): Promise<boolean> {
  const { files } = await new FileReader().read(root, [...new Set(versions.map(({ file }) => file.path))]);
  const onDisk = new Set(files.map(({ sha256 }) => sha256));
  const gone = versions.filter(({ file }) => !onDisk.has(file.sha256));
  const ids: string[] = [];
  for (const { file, head } of gone) ids.push(blobId(await readContent(folder, file), head));
  const inGit = await findBlobs(root, ids);
  const onlyOurs = gone.filter((_, index) => !inGit[index]);
  const originals = await findBlobs(
    root,
    onlyOurs.map(({ file, head }) => (head ? `${head}:${file.path}` : '')),
  );
  for (const [index, { file, head, wasLost }] of onlyOurs.entries()) {
    const present = files.find(({ path }) => path === file.path);
    if (wasLost || !present) return true;
    // A file that is back to what it was before the draft was reverted, by a command that we did not see.
    if (blobId(await readBytes(join(root, present.path), present.type), head) === originals[index]?.id) return true;
  }
  return false;
}
