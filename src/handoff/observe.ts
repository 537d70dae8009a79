import { existsSync } from 'node:fs';
import type { Digest } from '../claude/transcript/digest.ts';
import { recentTasks } from '../registry/recent.ts';
import type { Task } from '../registry/registry.ts';
import { listSavedReports, type SavedReport } from '../reports/saved.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { workUpTo } from '../store/work.ts';
import { explain } from '../system/errors.ts';
import { expandHome } from '../system/fs/paths.ts';
import { belongsTo, projectRoot, repositoryRoot } from '../system/fs/repository.ts';
import { withTimeout } from '../system/time.ts';
import { type Checkpoint, readCheckpoint } from './checkpoint.ts';
import { withEarlierParts } from './earlier-parts.ts';
import { type CommitWithFiles, commitsMadeSince, type GitState, readGitState } from './git.ts';
import { findPastedImages } from './pasted-images.ts';
import { findTaskFile } from './task-file.ts';

/** A glob such as ** in a huge tree must not hold up the session. */
const GLOB_MS = 2000;

/** Everything that a brief is written from. */
export type Observations = {
  folder: SessionFolder;
  cwd: string;
  /** Where the agent works, which may be a worktree or a subfolder. */
  workDir: string;
  taskFile?: string;
  digest: Digest;
  checkpoint?: Checkpoint;
  tasks: Task[];
  reports: SavedReport[];
  markers: string[];
  git?: GitState;
  commits: CommitWithFiles[];
  /** The files of pasted images, by the id of their message. */
  images: Map<string, string[]>;
  /** What could not be read, and why. */
  gaps: string[];
};

/** An agent that `isConfined` to its own session hears nothing of the commands of others. */
export type Subject = { folder: SessionFolder; cwd: string; digest: Digest; markers: string[]; isConfined?: boolean };

/** Gathers the facts for a brief. A source that fails is named in `gaps`, and the others are still used. */
export async function observe({ folder, cwd, digest, markers: globs, isConfined }: Subject): Promise<Observations> {
  const gaps: string[] = [];
  const workDir = digest.workDir && existsSync(digest.workDir) ? digest.workDir : cwd;
  const worktree = repositoryRoot(workDir);
  const attempt = <T>(what: string, read: () => Promise<T>): Promise<T | undefined> =>
    read().catch((error: unknown) => void gaps.push(`${what}: ${explain(error)}`));
  const whole = (await attempt('Earlier sessions', () => withEarlierParts(folder, digest))) ?? digest;
  const [checkpoint, tasks = [], reports = [], markers = [], git, commits = [], images = new Map()] = await Promise.all(
    [
      attempt('The checkpoint', () => readCheckpoint(folder, digest)),
      attempt('Background commands', async () =>
        isConfined ? tasksOfWork(folder, cwd) : noteworthyTasks(cwd, folder.sessionId),
      ),
      attempt('Reports', () => listSavedReports(folder, { isConfined })),
      attempt('Marker files', () => findMarkers(globs, worktree && worktree !== repositoryRoot(cwd) ? worktree : cwd)),
      attempt('git', () => readGitState(workDir)),
      attempt('The commits', () => commitsMadeSince(workDir, whole.startedAt ?? '')),
      attempt('Pasted images', () => findPastedImages(folder, whole.said)),
    ],
  );
  const taskFile = await attempt('The task file', async () => findTaskFile(workDir, cwd));
  return {
    folder,
    cwd,
    workDir,
    taskFile,
    digest: whole,
    checkpoint,
    tasks: withTextFromTranscript(tasks, whole),
    reports,
    markers,
    git,
    commits,
    images,
    gaps,
  };
}

/** The registry keeps a command as it was typed, and the user may since have masked a secret in the transcript. */
function withTextFromTranscript(tasks: Task[], { commands }: Digest): Task[] {
  return tasks.map((task) => ({ ...task, ...commands.get(task.id) }));
}

/**
 * The background commands that a brief lists: first the project's running ones, then those that ended without any agent
 * being told, then the rest of this session's. Within each group the latest comes first.
 */
export function noteworthyTasks(cwd: string, sessionId?: string): Task[] {
  const isHere = belongsTo(projectRoot(cwd));
  const rank = (task: Task): number => (task.status === 'running' ? 0 : task.reported ? 2 : 1);
  return recentTasks(projectRoot(cwd), sessionId)
    .filter((task) => task.sessionId === sessionId || (isHere(task.project) && rank(task) < 2))
    .reverse()
    .sort((a, b) => rank(a) - rank(b));
}

async function tasksOfWork(folder: SessionFolder, cwd: string): Promise<Task[]> {
  const { parts } = await workUpTo(folder);
  return noteworthyTasks(cwd, folder.sessionId).filter((task) =>
    parts.some(({ sessionId }) => sessionId === task.sessionId),
  );
}

export async function findMarkers(globs: string[], cwd: string): Promise<string[]> {
  if (globs.length === 0) return [];
  const { glob } = await import('tinyglobby');
  const signal = AbortSignal.timeout(GLOB_MS);
  const options = {
    cwd,
    dot: true,
    absolute: true,
    onlyFiles: false,
    expandDirectories: false,
    followSymbolicLinks: false,
    signal,
  };
  const found = await withTimeout(GLOB_MS, glob(globs.map(expandHome), options));
  if (!found || signal.aborted) throw new Error('The "markers" globs take too long to match.');
  return found.sort();
}
