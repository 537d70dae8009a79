import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { projectsDir } from '../claude/paths.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { hasCode } from '../system/errors.ts';
import { listFiles } from '../system/fs/tree.ts';
import { readGit } from '../system/git.ts';
import { readContent } from './contents.ts';
import { memorySchema } from './memory.ts';
import { FileReader } from './read-files.ts';
import { readRecords } from './records.ts';
import { listStates, type SavedFile, type State } from './states.ts';

/** Whether some saved version of a file is now neither in its worktree nor in git. What cannot be checked counts. */
export async function holdsLastCopyOfFiles(folder: SessionFolder): Promise<boolean> {
  try {
    const states = await listStates(folder);
    for (const root of new Set(states.map((state) => state.root))) {
      const here = states.filter((state) => state.root === root);
      const gone = await notOnDisk(
        root,
        here.flatMap(({ files }) => files),
      );
      if (gone.length > 0 && !(await areInGit(folder, root, gone, here))) return true;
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

async function notOnDisk(root: string, saved: SavedFile[]): Promise<SavedFile[]> {
  const { files } = await new FileReader().read(root, [...new Set(saved.map(({ path }) => path))]);
  const byContent = new Map(saved.map((file) => [file.sha256, file]));
  for (const { sha256 } of files) byContent.delete(sha256);
  return [...byContent.values()];
}

async function areInGit(folder: SessionFolder, root: string, files: SavedFile[], states: State[]): Promise<boolean> {
  const algorithm = states.some(({ head }) => head?.length === 64) ? 'sha256' : 'sha1';
  let input = '';
  for (const file of files)
    input += `${createHash(algorithm)
      .update(`blob ${file.bytes}\0`)
      .update(await readContent(folder, file))
      .digest('hex')}\n`;
  return !(await readGit(root, ['cat-file', '--batch-check'], { input })).stdout.includes(' missing');
}
