import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { branchIn, repositoryRoot } from '../system/fs/repository.ts';

export const TASK_FILE = 'current-task.md';

/** The task file that the project keeps for this branch or worktree, or else at its root. It is never read. */
export function findTaskFile(workDir: string, cwd: string = workDir): string | undefined {
  const root = repositoryRoot(workDir) ?? cwd;
  const branch = branchIn(root) ?? '';
  const wanted = [branch.slice(branch.indexOf('/') + 1), basename(branch), basename(root)];
  const projects = existsSync(join(root, 'projects')) ? subfoldersOf(join(root, 'projects')) : [];
  // A worktree is often named after the repository and then the project.
  const named = [...wanted.filter(Boolean), ...projects.filter((name) => basename(root).endsWith(`-${name}`))];
  return [...named.map((name) => join(root, 'projects', name)), root]
    .map((dir) => join(dir, TASK_FILE))
    .find((path) => existsSync(path));
}

function subfoldersOf(dir: string): string[] {
  return statSync(dir).isDirectory() ? readdirSync(dir).sort((a, b) => b.length - a.length) : [];
}
