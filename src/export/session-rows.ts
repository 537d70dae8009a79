import { summariseAll } from '../transcripts/summaries.ts';
import type { SessionSummary } from '../transcripts/summary.ts';
import type { RunOutcome } from './outcome.ts';
import { outcomeOf } from './outcome.ts';

/** `project` is the repository of a session that ran in a worktree or a subfolder, and else its folder. */
export type SessionRow = SessionSummary & RunOutcome & { project: string | null };

/** Every piece of work with its outcome, the most recently active first. */
export function listSessionRows(backupDir: string): Promise<SessionRow[]> {
  return summariseAll(backupDir, async ({ folder, manifest }, summary) => ({
    ...summary,
    ...(await outcomeOf(folder, summary)),
    project: manifest?.project ?? summary.cwd,
  }));
}
