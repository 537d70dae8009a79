import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { belongsTo, projectRoot, repositoryRoot } from '../system/fs/repository.ts';
import { projectDirFor } from './transcript/files.ts';

/** The project that someone typing in `dir` means. Outside git, that is the nearest folder in which Claude Code has run. */
export function projectAround(dir: string): string {
  const root = repositoryRoot(dir);
  if (root !== undefined && root !== homedir()) return projectRoot(dir);
  for (let above = dir; above !== homedir() && above !== dirname(above); above = dirname(above))
    if (existsSync(projectDirFor(above))) return above;
  return dir;
}

/** Returns the test for a folder of the project around `dir`. */
export function inProjectAround(dir: string): (folder: string) => boolean {
  const belongs = belongsTo(projectAround(dir));
  return (folder) => folder === dir || belongs(folder);
}

/** Where Claude Code keeps its notes on the project around `dir` by default. The worktrees of a repository share them. */
export function memoryDirFor(dir: string): string {
  return join(projectDirFor(repositoryRoot(dir) === homedir() ? homedir() : projectRoot(dir)), 'memory');
}
