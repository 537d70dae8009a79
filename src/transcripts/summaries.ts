import { transcriptPaths } from '../claude/transcript/files.ts';
import { cacheFile } from '../store/cache.ts';
import { liveRuns } from '../store/runs.ts';
import { describeFolders, listSessionFolders } from '../store/sessions.ts';
import { stampOf } from '../system/fs/stamp.ts';
import { compareText } from '../system/text/plain.ts';
import type { SessionSummary } from './summary.ts';
import { summarise } from './summary.ts';

/** Below this many folders, reading them all is as quick as any cache. */
const MANY_SESSIONS = 50;

/** By the folder's path. */
type Cached = Record<string, { stamp: string; summary: SessionSummary }>;

const cache = cacheFile<Cached>('sessions', 2);

/** A summary of every session, the most recently active first. Only those that have changed are read again. */
export async function summariseAll(backupDir: string): Promise<SessionSummary[]> {
  const runs = new Map((await liveRuns()).map((run) => [run.sessionId, run]));
  const [folders, originals] = await Promise.all([listSessionFolders(backupDir), transcriptPaths()]);
  const before = (folders.length >= MANY_SESSIONS && cache.read()) || {};
  const now: Cached = {};
  let hasChanged = false;
  for (const folder of folders) {
    const run = runs.get(folder.sessionId);
    // Whatever we write in a session that is not live replaces a file, and so changes the time of its folder.
    const stamp = run
      ? ''
      : [folder.path, folder.transcript, folder.terminal, ...(originals.get(folder.sessionId) ?? [])]
          .map(stampOf)
          .join();
    const known = before[folder.path];
    if (stamp && known?.stamp === stamp) now[folder.path] = known;
    else {
      for (const session of await describeFolders([folder])) {
        now[folder.path] = { stamp, summary: await summarise(session, run) };
        hasChanged ||= !run;
      }
    }
  }
  if (hasChanged && folders.length >= MANY_SESSIONS) cache.write(now);
  return Object.values(now)
    .map(({ summary }) => summary)
    .sort((a, b) => compareText(b.activeAt ?? '', a.activeAt ?? ''));
}
