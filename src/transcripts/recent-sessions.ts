import { existsSync } from 'node:fs';
import { findTranscript, listTranscripts, projectDirFor } from '../claude/transcript/files.ts';
import { firstMessageIn } from '../claude/transcript/steps.ts';
import { savedHistory } from '../store/history.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { listSavedSessions } from '../store/sessions.ts';
import { indexPath, readIndex } from '../store/transcript-index.ts';
import { ifExists } from '../system/errors.ts';
import { statIfExists } from '../system/fs/stamp.ts';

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
    if (present || manifest?.cwd !== cwd || manifest.purgedAt || !existsSync(indexPath(folder))) continue;
    // One that has moved into a worktree is not lost.
    const moved = (await findTranscript(sessionId))?.path;
    if (!moved || !statIfExists(moved)?.size)
      sessions.set(sessionId, { sessionId, path: undefined, activeAt: Date.parse(manifest.activeAt), folder });
  }
  return [...sessions.values()].sort((a, b) => b.activeAt - a.activeAt);
}

/** The one that `--continue` opens. In a terminal it passes over those that -p made. */
export async function toContinue(
  sessions: RecentSession[],
  { print }: { print: boolean },
): Promise<RecentSession | undefined> {
  for (const session of sessions) if (print || !(await isHeadless(session))) return session;
  return undefined;
}

/**
 * The time to give a restored transcript: as fresh as can be, since Claude Code sweeps old ones, but behind whichever
 * session `--continue` would have opened.
 */
export async function timeForRestored(sessions: RecentSession[], sessionId: string): Promise<Date> {
  const place = sessions.findIndex((session) => session.sessionId === sessionId);
  const later = place === -1 ? sessions : sessions.slice(0, place);
  const rival = (await toContinue(later, { print: false })) ?? later[0];
  return new Date(rival ? Math.max(rival.activeAt - 1000, sessions[place]?.activeAt ?? 0) : Date.now());
}

async function isHeadless({ path, folder }: RecentSession): Promise<boolean> {
  const saved = folder ? savedHistory(folder, await readIndex(folder)).main.slice(0, 1) : [];
  for (const each of [path ?? [], saved].flat()) {
    const first = await ifExists(firstMessageIn(each));
    if (first) return first.isHeadless;
  }
  return false;
}
