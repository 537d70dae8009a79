import { cacheFile } from '../system/fs/cache.ts';
import { stampOf } from '../system/fs/stamp.ts';
import { listFiles, totalBytes } from '../system/fs/tree.ts';
import { liveRuns } from './runs.ts';
import { listSessionFolders } from './sessions.ts';

export type TotalSize = { sessions: number; bytes: number };

/** By the folder's path. */
type Sizes = Record<string, { stamp: string; bytes: number }>;

/** Below this many folders, measuring them all is as quick as any cache. */
const MANY_SESSIONS = 50;

/** What the session folders of every backup dir take together. Their second home takes nothing more. */
export async function totalSizeOfBackups(backupDir: string): Promise<TotalSize> {
  const cache = cacheFile<Sizes>('sizes', 1);
  const [folders, runs] = await Promise.all([listSessionFolders(backupDir), liveRuns()]);
  const isWorthCaching = folders.length >= MANY_SESSIONS;
  const before = (isWorthCaching && cache.read()) || {};
  const now: Sizes = {};
  for (const { path, sessionId, manifest, transcript, terminal } of folders) {
    if (!stampOf(manifest)) continue;
    // Outside a live run, whatever we write adds or replaces a file, and so changes the time of a folder.
    const isLive = runs.some((run) => run.sessionId === sessionId);
    const stamp = isLive ? '' : [path, transcript, terminal, `${path}/files/states`].map(stampOf).join();
    const known = before[path];
    now[path] = stamp && known?.stamp === stamp ? known : { stamp, bytes: totalBytes(await listFiles(path)) };
  }
  if (isWorthCaching && JSON.stringify(now) !== JSON.stringify(before)) cache.write(now);
  return { sessions: Object.keys(now).length, bytes: totalBytes(Object.values(now)) };
}
