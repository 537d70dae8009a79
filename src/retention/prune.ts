import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { processWithSession } from '../claude/cli/open-sessions.ts';
import { findTranscript } from '../claude/transcript/files.ts';
import { isBookkeeping, isRewritten, placeOf } from '../claude/transcript/side-files.ts';
import { listTasks, taskLogDir } from '../registry/registry.ts';
import type { CopyCheck } from '../replica/other-copy.ts';
import { forgetLaunch } from '../store/launches.ts';
import { liveRuns } from '../store/runs.ts';
import { listDeletedByHand, removeSecondHome, secondHomeOf } from '../store/second-home.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import type { SavedSession } from '../store/sessions.ts';
import { readIndex } from '../store/transcript-index.ts';
import { ignoring } from '../system/errors.ts';
import { clearCaches } from '../system/fs/cache.ts';
import { stateDir } from '../system/fs/paths.ts';
import { listFiles, removeEmptyDirs, removeFiles, totalBytes } from '../system/fs/tree.ts';
import { DAY_MS } from '../system/time.ts';
import { removeTask } from '../tasks/remove.ts';
import { isRecordingName } from '../terminal/recording.ts';
import { isHeldBy } from '../transcripts/health.ts';
import { readOrRebuildIndex } from '../transcripts/rebuild-index.ts';
import { holdsLastCopyOfFiles, holdsLastCopyOfMemory } from '../worktree/last-copy.ts';
import { listOwnFiles } from './own-files.ts';

export type Removal = { kind: 'session' | 'recording' | 'task' | 'log'; name: string; bytes: number };
export type Kept = { sessionId: string; reason: string; bytes: number };

/** How much longer a result is kept while no agent has been told of it. */
const UNREPORTED_MS = 90 * DAY_MS;

/** Removes the recordings, finished tasks and logs of ours that are older than `cutoff`. */
export async function expire(
  sessions: SavedSession[],
  cutoff: number,
  { isDryRun, takesUnreported }: { isDryRun: boolean; takesUnreported: boolean },
): Promise<Removal[]> {
  const removals: Removal[] = [];
  const live = new Set((await liveRuns()).map(({ sessionId }) => sessionId));
  const expireIn = async (dir: string, kind: Removal['kind'], isOurs: (name: string) => boolean): Promise<void> => {
    const old = (await listFiles(dir)).filter(({ path, modifiedAt }) => modifiedAt < cutoff && isOurs(basename(path)));
    removals.push(...old.map(({ path, bytes }) => ({ kind, name: path, bytes })));
    if (!isDryRun) await removeFiles(old);
  };
  for (const { folder, manifest } of sessions)
    if (manifest && !live.has(folder.sessionId)) await expireIn(folder.terminal, 'recording', isRecordingName);
  await expireIn(stateDir('logs'), 'log', (name) => /^\d{4}-\d\d-\d\d\.log$/.test(name));
  for (const task of listTasks()) {
    if (task.status === 'running' || live.has(task.sessionId ?? '')) continue;
    // A lost command has no recorded end, so the time of its last output is used.
    const files = await listFiles(taskLogDir(task.key));
    const endedAt = task.endedAt
      ? Date.parse(task.endedAt)
      : Math.max(Date.parse(task.startedAt), ...files.map(({ modifiedAt }) => modifiedAt));
    const isAwaited = !task.reported && task.sessionId !== null && !takesUnreported;
    if ((task.reportedAt ? Date.parse(task.reportedAt) : endedAt) >= cutoff - (isAwaited ? UNREPORTED_MS : 0)) continue;
    removals.push({ kind: 'task', name: task.id, bytes: totalBytes(files) });
    if (!isDryRun) await removeTask(task);
  }
  return removals;
}

/** Removes what we wrote in these sessions' folders, except for those that must stay. */
export async function pruneSessions(
  sessions: SavedSession[],
  options: { isDryRun: boolean; takesLastCopy: boolean; isInReplica?: CopyCheck },
): Promise<{ removals: Removal[]; kept: Kept[] }> {
  const removals: Removal[] = [];
  const kept: Kept[] = [];
  const withTasks = new Set(
    sessions.length > 0 ? listTasks().flatMap((task) => (task.status === 'running' ? task.sessionId : [])) : [],
  );
  for (const { folder, manifest } of sessions) {
    const { sessionId } = folder;
    const reason = manifest ? await reasonToKeep(folder, withTasks, options) : 'its manifest cannot be read';
    if (reason || !manifest) {
      kept.push({ sessionId, reason: reason ?? '', bytes: totalBytes(await listFiles(folder.path)) });
      continue;
    }
    const files = await listOwnFiles(folder, manifest);
    removals.push({ kind: 'session', name: sessionId, bytes: totalBytes(files) });
    if (options.isDryRun) continue;
    await removeSecondHome(folder);
    await forgetLaunch(sessionId);
    await removeFiles(files);
    await removeEmptyDirs(folder.path);
  }
  if (removals.length > 0 && !options.isDryRun) clearCaches();
  return { removals, kept };
}

/** Frees the space of the backups that the user deleted by hand before `cutoff`, which their second home still holds. */
export async function finishDeletions(backupDir: string, cutoff: number, isDryRun: boolean): Promise<Removal[]> {
  const removals: Removal[] = [];
  for (const folder of await listDeletedByHand(backupDir, cutoff)) {
    removals.push({
      kind: 'session',
      name: folder.sessionId,
      bytes: totalBytes(await listFiles(secondHomeOf(folder))),
    });
    if (!isDryRun) await removeSecondHome(folder);
  }
  return removals;
}

/** The records and logs of these sessions' ended tasks. */
export async function removeTasksOf(sessionIds: string[], isDryRun: boolean): Promise<Removal[]> {
  const removals: Removal[] = [];
  for (const task of listTasks().filter(
    ({ sessionId, status }) => status !== 'running' && sessionIds.includes(sessionId ?? ''),
  )) {
    removals.push({ kind: 'task', name: task.id, bytes: totalBytes(await listFiles(taskLogDir(task.key))) });
    if (!isDryRun) await removeTask(task);
  }
  return removals;
}

export function inactiveSince(sessions: SavedSession[], cutoff: number): SavedSession[] {
  return sessions.filter(({ manifest }) => manifest && Date.parse(manifest.activeAt) < cutoff);
}

async function reasonToKeep(
  folder: SessionFolder,
  withTasks: Set<string | null>,
  { takesLastCopy, isInReplica }: { takesLastCopy: boolean; isInReplica?: CopyCheck },
): Promise<string | undefined> {
  if (!(await ignoring(['DAMAGED_FILE', 'NEWER_FORMAT'], readIndex(folder)))) return 'its index cannot be read';
  const inUse = await reasonInUse(folder, withTasks);
  const lastCopy = inUse || takesLastCopy ? undefined : await reasonOfLastCopy(folder);
  if (!lastCopy) return inUse;
  // The check downloads the whole session, and meanwhile the user may have opened it.
  return (await isInReplica?.(folder)) ? reasonInUse(folder, withTasks) : lastCopy;
}

async function reasonInUse({ sessionId }: SessionFolder, withTasks: Set<string | null>): Promise<string | undefined> {
  if ((await liveRuns(sessionId)).length > 0 || (await processWithSession(sessionId))) return 'it is running';
  return withTasks.has(sessionId) ? 'it has a running background command' : undefined;
}

async function reasonOfLastCopy(folder: SessionFolder): Promise<string | undefined> {
  if (existsSync(folder.checkpoints)) return 'it holds the last copy of a checkpoint';
  if (await isLastCopy(folder)) return 'it holds the last copy of a transcript';
  if (await holdsLastCopyOfMemory(folder)) return "it holds the last copy of a project's memory";
  return (await holdsLastCopyOfFiles(folder)) ? 'it holds the last copy of an uncommitted file' : undefined;
}

async function isLastCopy(folder: SessionFolder): Promise<boolean> {
  const { generations, side, removed } = await readOrRebuildIndex(folder);
  if (['images', 'replaced'].some((name) => existsSync(join(folder.transcript, name)))) return true;
  const path = (await findTranscript(folder.sessionId))?.path;
  if (!(await isHeldBy(path, generations))) return true;
  for (const [name, versions] of Object.entries(side)) {
    if (isBookkeeping(name) || removed?.includes(name)) continue;
    if (!(await isHeldBy(path && placeOf(name, path), isRewritten(name) ? versions.slice(-1) : versions))) return true;
  }
  return false;
}
