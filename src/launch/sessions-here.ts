// Finds the sessions that a command may mean when it names none.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { inProjectAround, projectAround } from '../claude/project.ts';
import { listTranscripts, projectDirFor, transcriptPathFor } from '../claude/transcript/files.ts';
import { firstMessageIn } from '../claude/transcript/steps.ts';
import { liveRuns } from '../store/runs.ts';
import type { SavedSession } from '../store/sessions.ts';
import { ifExists } from '../system/errors.ts';
import { repositoryRoot } from '../system/fs/repository.ts';

type Candidate = {
  id: string;
  /** The folder that the session runs or ran in. */
  cwd: string;
  activeAt: number;
  isLive: boolean;
  /** True if the session was opened and closed with no prompt. */
  isEmpty: boolean;
  /** The folder in which its live run was started. With `--worktree` that is not `cwd`. */
  startedIn?: string;
};

/**
 * The sessions closest to `cwd`, the likeliest first: those of this very folder, else those of this worktree, else those
 * started from here. Failing that they are those of the project's other worktrees, and `areElsewhere` is set.
 */
export async function sessionsClosestTo(
  cwd: string,
  saved: SavedSession[],
): Promise<{ sessions: Candidate[]; areElsewhere: boolean }> {
  const all = await sessionsOfProject(cwd, saved);
  const worktree = worktreeOf(cwd);
  const closestFirst: ((session: Candidate) => boolean)[] = [
    // A transcript moves when its session enters a worktree.
    (session) =>
      session.cwd === cwd ||
      (projectDirFor(session.cwd) !== projectDirFor(cwd) && existsSync(transcriptPathFor(cwd, session.id))),
    // Outside git there are no worktrees, so this matches the whole project.
    (session) => worktreeOf(session.cwd) === worktree,
    (session) => session.startedIn === cwd,
  ];
  const close = closestFirst.find((isClose) => all.some(isClose));
  return { sessions: close ? all.filter(close) : all, areElsewhere: !close };
}

/** Our backups, live runs that have none, and the latest session that never ran under claude-safe. */
async function sessionsOfProject(cwd: string, saved: SavedSession[]): Promise<Candidate[]> {
  const runs = new Map((await liveRuns()).map((run) => [run.sessionId, run]));
  const known = new Map<string, Candidate>();
  const add = (id: string, facts: Pick<Candidate, 'cwd' | 'activeAt' | 'isEmpty'>): void => {
    const run = runs.get(id);
    if (!known.has(id))
      known.set(id, { id, ...facts, isEmpty: facts.isEmpty && !run, isLive: !!run, startedIn: run?.cwd });
  };
  const isInProject = inProjectAround(cwd);
  for (const { folder, manifest } of saved)
    if (manifest?.cwd && isInProject(manifest.cwd))
      add(folder.sessionId, {
        cwd: manifest.cwd,
        activeAt: Date.parse(manifest.activeAt),
        isEmpty: !existsSync(folder.transcript) && !existsSync(folder.checkpoint),
      });
  // Several folders can share one of Claude Code's project dirs, and only a backup knows where its session really ran.
  const placed = new Set(saved.flatMap(({ folder, manifest }) => (manifest?.cwd ? folder.sessionId : [])));
  for (const [id, run] of runs)
    if (id && !placed.has(id) && isInProject(run.cwd))
      add(id, { cwd: run.cwd, activeAt: Date.parse(run.startedAt), isEmpty: false });
  for (const dir of new Set([cwd, projectAround(cwd)])) {
    let hasUnsaved = false;
    for (const { sessionId, path, modifiedAt } of await listTranscripts(projectDirFor(dir))) {
      const session = known.get(sessionId);
      if (session) session.activeAt = Math.max(session.activeAt, session.isEmpty ? 0 : modifiedAt);
      if (session || hasUnsaved || placed.has(sessionId)) continue;
      // On a resume, old versions leave a second file with no message in it.
      hasUnsaved = !existsSync(path) || (await ifExists(firstMessageIn(path))) !== undefined;
      if (hasUnsaved) add(sessionId, { cwd: dir, activeAt: modifiedAt, isEmpty: false });
    }
  }
  return [...known.values()].sort((a, b) => Number(a.isEmpty) - Number(b.isEmpty) || b.activeAt - a.activeAt);
}

/** Undefined outside git. A home folder that is kept in git does not count. */
function worktreeOf(dir: string): string | undefined {
  const root = repositoryRoot(dir);
  return root === homedir() ? undefined : root;
}
