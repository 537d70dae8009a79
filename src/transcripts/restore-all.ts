import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { findTranscript } from '../claude/transcript/files.ts';
import type { SavedSession } from '../store/sessions.ts';
import { listSavedSessions, sessionsAround } from '../store/sessions.ts';
import { readIndex } from '../store/transcript-index.ts';
import { explain, SafeError } from '../system/errors.ts';
import { healthOf } from './health.ts';
import type { RestoreResult } from './restore.ts';
import { restoreSession } from './restore.ts';

export type RestoredOrNot = RestoreResult | { sessionId: string; error: string };

/** Restores every session of the project around `cwd` that Claude Code has lost, or with `from` brings that folder's here. */
export async function restoreAll(backupDir: string, cwd: string, from?: string): Promise<RestoredOrNot[]> {
  const outcomes: RestoredOrNot[] = [];
  const done = new Set<string>();
  for (const { folder, manifest } of from
    ? await sessionsBelow(backupDir, from)
    : await sessionsAround(backupDir, cwd)) {
    const { sessionId } = folder;
    if (done.has(sessionId)) continue;
    done.add(sessionId);
    try {
      const health = await healthOf(folder, await readIndex(folder), (await findTranscript(sessionId))?.path);
      if (health === 'empty' || (!from && health !== 'missing' && health !== 'emptied')) continue;
      const place = from && join(cwd, relative(from, manifest?.cwd ?? from));
      outcomes.push(await restoreSession(folder, { cwd, movesTo: place && (existsSync(place) ? place : cwd) }));
    } catch (error) {
      outcomes.push({ sessionId, error: explain(error) });
    }
  }
  return outcomes;
}

async function sessionsBelow(backupDir: string, dir: string): Promise<SavedSession[]> {
  const all = (await listSavedSessions(backupDir)).filter(({ manifest }) => manifest?.cwd && !manifest.purgedAt);
  const below = all.filter(({ manifest }) => `${manifest?.cwd}/`.startsWith(`${dir}/`));
  if (below.length > 0) return below;
  const gone = [...new Set(all.flatMap(({ manifest }) => manifest?.cwd ?? []))].filter((each) => !existsSync(each));
  throw new SafeError('UNKNOWN_FOLDER', `No session that we hold ran in ${dir}.`, {
    hint:
      gone.length > 0
        ? `These have sessions, and no longer exist: ${gone.slice(0, 10).join(', ')}`
        : '"claude-safe sessions --all" shows where each ran.',
  });
}
