import { existsSync } from 'node:fs';
import { transcriptPaths } from '../claude/transcript/files.ts';
import { listReturned } from '../store/second-home.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { describeFolders, listSessionFolders } from '../store/sessions.ts';
import { indexPath } from '../store/transcript-index.ts';
import { DAY_MS } from '../system/time.ts';

/** After this long, a user who has not restored the sessions is taken not to want them. */
const OFFER_MS = 7 * DAY_MS;

/** The sessions that went with ~/.claude, whose backups have come back, and that Claude Code still lacks. */
export async function sessionsLostWithClaudeDir(backupDir: string): Promise<{ folder: SessionFolder; cwd: string }[]> {
  // Listing the folders brings back those that have vanished.
  await listSessionFolders(backupDir);
  const returned = await describeFolders(await listReturned(backupDir, Date.now() - OFFER_MS));
  if (returned.length === 0) return [];
  const present = await transcriptPaths();
  const lost: { folder: SessionFolder; cwd: string }[] = [];
  for (const { folder, manifest } of returned) {
    if (!manifest?.cwd || manifest.purgedAt || !existsSync(indexPath(folder))) continue;
    if (!present.has(folder.sessionId)) lost.push({ folder, cwd: manifest.cwd });
  }
  return lost;
}
