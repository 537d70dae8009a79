import type { SessionFolder } from '../store/session-folder.ts';
import { FileReader } from './read-files.ts';
import { readRecords } from './records.ts';
import { worktreeOf } from './save.ts';
import { stateSchema } from './states.ts';

/** How many files of a session's latest state the worktree around `cwd` does not have as saved. Undefined for none. */
export async function findAbsentFiles(
  folder: SessionFolder,
  cwd: string,
): Promise<{ stateId: string; amount: number } | undefined> {
  for await (const { id, files, isUndo } of readRecords(folder, 'states', stateSchema)) {
    if (isUndo) continue;
    const paths = files.map(({ path }) => path);
    const present = await new FileReader().read((await worktreeOf(cwd)) ?? cwd, paths);
    const hashes = new Map(present.files.map(({ path, sha256 }) => [path, sha256]));
    const amount = files.filter(({ path, sha256 }) => hashes.get(path) !== sha256).length;
    return amount > 0 ? { stateId: id, amount } : undefined;
  }
  return undefined;
}
