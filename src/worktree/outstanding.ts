import type { SessionFolder } from '../store/session-folder.ts';
import { FileReader } from './read-files.ts';
import { type Loss, listLosses, listStates } from './states.ts';

/** The losses whose files are not back, oldest first. Files count as back once the worktree or a later state has them. */
export async function listOpenLosses(folders: SessionFolder[]): Promise<Loss[]> {
  const losses = (await Promise.all(folders.map(listLosses))).flat();
  if (losses.length === 0) return [];
  const states = (await Promise.all(folders.map(listStates))).flat();
  const reader = new FileReader();
  const open: Loss[] = [];
  for (const loss of losses) {
    const { root, stateId, paths, createdAt } = loss;
    const later = states.filter((state) => state.root === root && state.createdAt > createdAt && !state.isUndo);
    const seen = [await reader.read(root, paths), ...later].flatMap(({ files }) => files);
    const back = new Set(seen.map(({ path, sha256 }) => sha256 + path));
    const saved = new Map(states.find(({ id }) => id === stateId)?.files.map(({ path, sha256 }) => [path, sha256]));
    if (paths.some((path) => !back.has(saved.get(path) + path))) open.push(loss);
  }
  return open;
}
