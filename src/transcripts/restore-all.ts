import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { findTranscript } from '../claude/transcript/files.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { listSavedSessions, sessionsAround } from '../store/sessions.ts';
import { explain, SafeError } from '../system/errors.ts';
import { isWithin } from '../system/fs/paths.ts';
import { healthOf } from './health.ts';
import { readOrRebuildIndex } from './rebuild-index.ts';
import type { RestoreResult } from './restore.ts';
import { restoreSession } from './restore.ts';

export type RestoredOrNot = RestoreResult | { sessionId: string; error: string };

const FOLDERS_SHOWN = 10;

/**
 * Restores each session of this project that Claude Code has lost. With `from`, it moves that folder's sessions to
 * `cwd`.
 */
export async function restoreAll(backupDir: string, cwd: string, from?: string): Promise<RestoredOrNot[]> {
  const outcomes: RestoredOrNot[] = [];
  const done = new Set<string>();
  for (const { folder, movesTo } of from
    ? await sessionsToMove(backupDir, from, cwd)
    : (await sessionsAround(backupDir, cwd)).map(({ folder }) => ({ folder, movesTo: undefined }))) {
    const { sessionId } = folder;
    if (done.has(sessionId)) continue;
    done.add(sessionId);
    try {
      const health = await healthOf(folder, await readOrRebuildIndex(folder), (await findTranscript(sessionId))?.path);
      if (health === 'empty' || (!from && health !== 'missing' && health !== 'emptied')) continue;
      outcomes.push(await restoreSession(folder, { cwd, movesTo }));
    } catch (error) {
      outcomes.push({ sessionId, error: explain(error) });
    }
  }
  return outcomes;
}

/** The subfolders of `from` that have sessions which `restoreAll` leaves where they are. */
export async function foldersLeftBelow(backupDir: string, from: string, cwd: string): Promise<string[]> {
  const left = (await placedSessions(backupDir)).filter(
    ({ ranIn }) => isWithin(ranIn, from) && !isWithin(ranIn, cwd) && !destinationOf(ranIn, from, cwd),
  );
  return [...new Set(left.map(({ ranIn }) => ranIn))];
}

async function sessionsToMove(
  backupDir: string,
  from: string,
  cwd: string,
): Promise<{ folder: SessionFolder; movesTo: string | undefined }[]> {
  const all = await placedSessions(backupDir);
  const moving = all
    .map(({ folder, ranIn }) => ({ folder, movesTo: destinationOf(ranIn, from, cwd) }))
    .filter(({ movesTo }) => movesTo);
  if (moving.length > 0) return moving;
  const below = await foldersLeftBelow(backupDir, from, cwd);
  const gone = [...new Set(all.map(({ ranIn }) => ranIn))].filter((each) => !existsSync(each));
  const list = (dirs: string[]): string => dirs.slice(0, FOLDERS_SHOWN).join(', ');
  throw new SafeError('UNKNOWN_FOLDER', `No session that we hold ran in ${from}.`, {
    hint:
      (below.length > 0 && `These folders below it have sessions, so name one of them: ${list(below)}`) ||
      (gone.length > 0 && `These have sessions, and no longer exist: ${list(gone)}`) ||
      '"claude-safe sessions --all" shows where each ran.',
  });
}

/**
 * A subfolder's session moves only if that subfolder is gone from `from` and exists in `cwd`. Otherwise it may belong
 * to another project.
 */
function destinationOf(ranIn: string, from: string, cwd: string): string | undefined {
  const place = join(cwd, relative(from, ranIn));
  return ranIn === from || (isWithin(ranIn, from) && !existsSync(ranIn) && existsSync(place)) ? place : undefined;
}

async function placedSessions(backupDir: string): Promise<{ folder: SessionFolder; ranIn: string }[]> {
  return (await listSavedSessions(backupDir)).flatMap(({ folder, manifest }) =>
    manifest?.cwd && !manifest.purgedAt ? { folder, ranIn: manifest.cwd } : [],
  );
}
