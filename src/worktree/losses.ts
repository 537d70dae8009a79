import type { SessionFolder } from '../store/session-folder.ts';
import { FileReader } from './read-files.ts';
import { type Loss, listLosses, listStates } from './states.ts';

export type ReviewedLoss = Loss & { isBack: boolean };

/** The losses, oldest first. Their files count as back once the worktree or a later state has them as they were. */
export async function reviewLosses(folders: SessionFolder[]): Promise<ReviewedLoss[]> {
  const losses = (await Promise.all(folders.map(listLosses))).flat();
  if (losses.length === 0) return [];
  const states = (await Promise.all(folders.map(listStates))).flat();
  const reader = new FileReader();
  const reviewed: ReviewedLoss[] = [];
  for (const loss of losses) {
    const { root, stateId, paths, createdAt } = loss;
    const later = states.filter((state) => state.root === root && state.createdAt > createdAt && !state.isUndo);
    const seen = [await reader.read(root, paths), ...later].flatMap(({ files }) => files);
    const back = new Set(seen.map(({ path, sha256 }) => sha256 + path));
    const saved = new Map(states.find(({ id }) => id === stateId)?.files.map(({ path, sha256 }) => [path, sha256]));
    reviewed.push({ ...loss, isBack: paths.every((path) => back.has(saved.get(path) + path)) });
  }
  return reviewed;
}
