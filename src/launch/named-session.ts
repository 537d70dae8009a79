import { nameOfSession } from '../claude/transcript/names.ts';
import { savedHistory } from '../store/history.ts';
import { hasCode, SafeError } from '../system/errors.ts';
import { readOrRebuildIndex } from '../transcripts/rebuild-index.ts';
import type { RecentSession } from '../transcripts/recent-sessions.ts';
import { recentSessions } from '../transcripts/recent-sessions.ts';

/** The id of this folder's session of that name, if only our backup still has it. Claude Code finds the others itself. */
export async function findSweptByName(name: string, backupDir: string, cwd: string): Promise<string | undefined> {
  // If the backups cannot be listed, the name is left to Claude Code. The launch goes on to report the fault.
  const sessions = await recentSessions(backupDir, cwd).catch(() => []);
  const [lost, present] = [sessions.filter(({ path }) => !path), sessions.filter(({ path }) => path)];
  const swept = await withName(name, lost);
  if (swept.length === 0 || (await withName(name, present)).length > 0) return undefined;
  if (swept.length === 1) return swept[0];
  throw new SafeError('AMBIGUOUS_SESSION', `Several sessions in our backup are named "${name}".`, {
    hint: `Give the id of one, here with the latest first: ${swept.join(', ')}`,
  });
}

async function withName(name: string, sessions: RecentSession[]): Promise<string[]> {
  const ids: string[] = [];
  for (const { sessionId, path, folder } of sessions) {
    try {
      const files = path ? [path] : folder ? savedHistory(folder, await readOrRebuildIndex(folder)).main : [];
      if ((await nameOfSession(files))?.toLowerCase() === name.trim().toLowerCase()) ids.push(sessionId);
    } catch (error) {
      // A backup that we cannot read must not stop the resume of another session.
      if (!hasCode(error, 'DAMAGED_FILE', 'NEWER_FORMAT')) throw error;
    }
  }
  return ids;
}
