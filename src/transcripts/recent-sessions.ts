import { findTranscript, listTranscripts, projectDirFor } from '../claude/transcript/files.ts';
import { firstMessageIn, type Step } from '../claude/transcript/steps.ts';
import { savedHistory } from '../store/history.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { listSavedSessions } from '../store/sessions.ts';
import { ifExists } from '../system/errors.ts';
import { statIfExists } from '../system/fs/stamp.ts';
import { hasCopies, readOrRebuildIndex } from './rebuild-index.ts';

/** A session of one folder. `activeAt` is the time by which Claude Code would rank it if nothing had been lost. */
export type RecentSession = {
  sessionId: string;
  activeAt: number;
  path: string | undefined;
  folder: SessionFolder | undefined;
};

/** Claude Code's sessions of `cwd`, and those that only we still have. The latest first. */
export async function recentSessions(backupDir: string, cwd: string): Promise<RecentSession[]> {
  const sessions = new Map<string, RecentSession>();
  for (const { sessionId, path, modifiedAt } of await listTranscripts(projectDirFor(cwd))) {
    if (statIfExists(path)?.size) sessions.set(sessionId, { sessionId, path, activeAt: modifiedAt, folder: undefined });
  }
  for (const { folder, manifest } of await listSavedSessions(backupDir)) {
    const { sessionId } = folder;
    const present = sessions.get(sessionId);
    if (present) present.folder ??= folder;
    if (present || manifest?.cwd !== cwd || manifest.purgedAt || !(await hasCopies(folder))) continue;
    // A session that has entered a worktree has its transcript in another project dir, and is not lost.
    const moved = (await findTranscript(sessionId))?.path;
    if (!moved || !statIfExists(moved)?.size)
      sessions.set(sessionId, { sessionId, path: undefined, activeAt: Date.parse(manifest.activeAt), folder });
  }
  return [...sessions.values()].sort((a, b) => b.activeAt - a.activeAt);
}

/** The session that `--continue` opens. It skips sessions with no message and, in a terminal, those that -p started. */
export async function toContinue(
  sessions: RecentSession[],
  { print }: { print: boolean },
): Promise<RecentSession | undefined> {
  for (const session of sessions) {
    const first = await firstMessageOf(session);
    if (first && (print || !first.isHeadless)) return session;
  }
  return undefined;
}

/**
 * The modification time for a restored transcript. It is recent, since Claude Code deletes old transcripts, but earlier
 * than that of the session which `--continue` would have opened.
 */
export async function timeForRestored(sessions: RecentSession[], sessionId: string): Promise<Date> {
  const place = sessions.findIndex((session) => session.sessionId === sessionId);
  const later = place === -1 ? sessions : sessions.slice(0, place);
  const rival = (await toContinue(later, { print: false })) ?? later[0];
  return new Date(rival ? Math.max(rival.activeAt - 1000, sessions[place]?.activeAt ?? 0) : Date.now());
}

/** False for a session that was moved and has had no prompt since: its file, if it has one, holds only titles. */
export async function hasMessages(folder: SessionFolder): Promise<boolean> {
  const path = (await findTranscript(folder.sessionId))?.path;
  return (await firstMessageOf({ path, folder })) !== undefined;
}

async function firstMessageOf({ path, folder }: Pick<RecentSession, 'path' | 'folder'>): Promise<Step | undefined> {
  const first = path && (await ifExists(firstMessageIn(path)));
  if (first) return first;
  for (const copy of folder ? savedHistory(folder, await readOrRebuildIndex(folder)).main : []) {
    const saved = await firstMessageIn(copy);
    if (saved) return saved;
  }
  return undefined;
}
