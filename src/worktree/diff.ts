import { isUtf8 } from 'node:buffer';
import { lstat } from 'node:fs/promises';
import { join } from 'node:path';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import type { SessionFolder } from '../store/session-folder.ts';
import { ifExists } from '../system/errors.ts';
import { readContent } from './contents.ts';
import { obstacleOnWayTo } from './paths.ts';
import { FileReader, readBytes } from './read-files.ts';
import { isSameFile } from './restore.ts';
import type { FoundState, SavedFile } from './states.ts';

export type Difference = {
  path: string;
  /** How the worktree differs. With `undeleted`, it has a file that was deleted in the state. */
  change: 'missing' | 'content' | 'mode' | 'undeleted';
  /** From the worktree to the state, so it shows what a restore would do. Null where there is no text to compare. */
  patch: string | null;
};

/** Comparing two large texts that have little in common takes minutes. */
const PATCH_TIMEOUT_MS = 3000;

export async function diffState({ folder, state }: FoundState, root: string): Promise<Difference[]> {
  const exists = async (path: string): Promise<boolean> =>
    !(await obstacleOnWayTo(root, path)) && (await ifExists(lstat(join(root, path))))?.isDirectory() === false;
  const reader = new FileReader();
  const differences: Difference[] = [];
  for (const saved of state.files) {
    const { path } = saved;
    const isThere = await exists(path);
    const [present] = isThere ? (await reader.read(root, [path])).files : [];
    if (isSameFile(saved, present)) continue;
    if (present?.sha256 === saved.sha256 && present.type === saved.type)
      differences.push({ path, change: 'mode', patch: null });
    else if (!isThere) differences.push({ path, change: 'missing', patch: await patchTo(folder, saved, undefined) });
    else {
      const patch = present ? await patchTo(folder, saved, await readBytes(join(root, path), present.type)) : null;
      differences.push({ path, change: 'content', patch });
    }
  }
  for (const path of state.deleted)
    if (await exists(path)) differences.push({ path, change: 'undeleted', patch: null });
  return differences;
}

async function patchTo(folder: SessionFolder, saved: SavedFile, present: Buffer | undefined): Promise<string | null> {
  const [from, to] = [present ?? Buffer.alloc(0), await readContent(folder, saved)];
  if (from.equals(to) || [from, to].some((bytes) => bytes.includes(0) || !isUtf8(bytes))) return null;
  const names = [present ? `worktree/${saved.path}` : '/dev/null', `saved/${saved.path}`] as const;
  const options = { context: 3, timeout: PATCH_TIMEOUT_MS, headerOptions: FILE_HEADERS_ONLY };
  return createTwoFilesPatch(...names, from.toString(), to.toString(), undefined, undefined, options) ?? null;
}
