import { openSessions } from '../claude/cli/open-sessions.ts';
import { transcriptPaths } from '../claude/transcript/files.ts';
import { liveRuns } from '../store/runs.ts';
import type { SavedSession } from '../store/sessions.ts';
import { describeFolders, listSessionFolders } from '../store/sessions.ts';
import { workUpTo } from '../store/work.ts';
import { cacheFile } from '../system/fs/cache.ts';
import { stampOf } from '../system/fs/stamp.ts';
import { compareText } from '../system/text/plain.ts';
import type { SessionSummary } from './summary.ts';
import { joinParts, summarise } from './summary.ts';

/** Below this many folders, reading them all is as quick as any cache. */
const MANY_SESSIONS = 50;

/** By the folder's path. */
type Cached<Row> = Record<string, { stamp: string; summary: Row }>;

/**
 * A row for every piece of work, the most recently active first. `toRow` adds what the caller needs to a session's
 * summary. Rows are cached, so only sessions that have changed are read again.
 */
export async function summariseAll<Row extends SessionSummary>(
  backupDir: string,
  toRow: (session: SavedSession, summary: SessionSummary) => Promise<Row>,
): Promise<Row[]> {
  const cache = cacheFile<Cached<Row>>('sessions', 4);
  const runs = new Map((await liveRuns()).map((run) => [run.sessionId, run]));
  const [folders, originals, open] = await Promise.all([
    listSessionFolders(backupDir),
    transcriptPaths(),
    openSessions(),
  ]);
  const before = (folders.length >= MANY_SESSIONS && cache.read()) || {};
  const now: Cached<Row> = {};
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
        const summary = await toRow(session, await summarise(session, run, open.get(folder.sessionId)));
        now[folder.path] = { stamp, summary };
        hasChanged ||= stamp !== '';
      }
    }
  }
  if (hasChanged && folders.length >= MANY_SESSIONS) cache.write(now);
  const summaries = new Map(Object.values(now).map(({ summary }) => [summary.sessionId, summary]));
  const continued = new Set([...summaries.values()].map(({ parts }) => parts.at(-2)));
  const rows: Row[] = [];
  for (const folder of new Map(folders.map((each) => [each.path, each])).values()) {
    const last = now[folder.path]?.summary;
    // A session that another continues gets no row of its own, unless the user has resumed it.
    if (!last || (continued.has(last.sessionId) && !last.live)) continue;
    const earlier = last.parts.length > 1 ? (await workUpTo(folder)).parts.slice(0, -1) : [];
    const [first, ...others] = earlier.flatMap(({ sessionId }) => summaries.get(sessionId) ?? []);
    rows.push(first ? { ...last, ...joinParts([first, ...others, last]) } : last);
  }
  return rows.sort((a, b) => compareText(b.activeAt ?? '', a.activeAt ?? ''));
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
  for (const folder of (await workUpTo(session.folder)).parts.toReversed().slice(1))
    for (const earlier of await describeFolders([folder])) parts.unshift(await of(earlier));
  return joinParts(parts);
}
