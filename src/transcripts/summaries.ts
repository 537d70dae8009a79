import { openSessions } from '../claude/cli/open-sessions.ts';
import { transcriptPaths } from '../claude/transcript/files.ts';
import { cacheFile } from '../store/cache.ts';
import { liveRuns } from '../store/runs.ts';
import type { SavedSession } from '../store/sessions.ts';
import { describeFolders, listSessionFolders, partsUpTo } from '../store/sessions.ts';
import { stampOf } from '../system/fs/stamp.ts';
import { compareText } from '../system/text/plain.ts';
import type { SessionSummary } from './summary.ts';
import { joinParts, summarise } from './summary.ts';

/** Below this many folders, reading them all is as quick as any cache. */
const MANY_SESSIONS = 50;

/** By the folder's path. */
type Cached = Record<string, { stamp: string; summary: SessionSummary }>;

const cache = cacheFile<Cached>('sessions', 3);

/** A summary of every piece of work, the most recently active first. Only those that have changed are read again. */
export async function summariseAll(backupDir: string): Promise<SessionSummary[]> {
  const runs = new Map((await liveRuns()).map((run) => [run.sessionId, run]));
  const [folders, originals, open] = await Promise.all([
    listSessionFolders(backupDir),
    transcriptPaths(),
    openSessions(),
  ]);
  const before = (folders.length >= MANY_SESSIONS && cache.read()) || {};
  const now: Cached = {};
  let hasChanged = false;
  for (const folder of folders) {
    const run = runs.get(folder.sessionId);
    // Whatever we write in a session that is not live replaces a file, and so changes the time of its folder.
    const stamp =
      run || open.has(folder.sessionId)
        ? ''
        : [folder.path, folder.transcript, folder.terminal, ...(originals.get(folder.sessionId) ?? [])]
            .map(stampOf)
            .join();
    const known = before[folder.path];
    if (stamp && known?.stamp === stamp) now[folder.path] = known;
    else {
      for (const session of await describeFolders([folder])) {
        now[folder.path] = { stamp, summary: await summarise(session, run, open.get(folder.sessionId)) };
        hasChanged ||= stamp !== '';
      }
    }
  }
  if (hasChanged && folders.length >= MANY_SESSIONS) cache.write(now);
  return joinAll(Object.values(now).map(({ summary }) => summary)).sort((a, b) =>
    compareText(b.activeAt ?? '', a.activeAt ?? ''),
  );
}

/** Each summary names the part before its own. */
function joinAll(summaries: SessionSummary[]): SessionSummary[] {
  const byId = new Map(summaries.map((summary) => [summary.sessionId, summary]));
  const previousOf = ({ parts }: SessionSummary): SessionSummary | undefined => byId.get(parts.at(-2) ?? '');
  const continued = new Set(summaries.map((summary) => previousOf(summary)?.sessionId));
  // A part that the user has resumed is a piece of work again.
  return summaries
    .filter(({ sessionId, live }) => live || !continued.has(sessionId))
    .map((last) => {
      const parts: [SessionSummary, ...SessionSummary[]] = [last];
      for (let part = previousOf(last); part && !parts.includes(part); part = previousOf(part)) parts.unshift(part);
      return parts.length > 1 ? joinParts(parts) : last;
    });
}

/** The summary of the work that goes on in `session`. */
export async function summariseWork(session: SavedSession): Promise<SessionSummary> {
  const [runs, open] = [await liveRuns(), await openSessions()];
  const of = (each: SavedSession): Promise<SessionSummary> =>
    summarise(
      each,
      runs.find(({ sessionId }) => sessionId === each.folder.sessionId),
      open.get(each.folder.sessionId),
    );
  const parts: [SessionSummary, ...SessionSummary[]] = [await of(session)];
  for (const folder of session.manifest ? (await partsUpTo(session.folder)).slice(1) : [])
    for (const earlier of await describeFolders([folder])) parts.unshift(await of(earlier));
  return joinParts(parts);
}
