// This runs before Claude Code is spawned, so the code for a restore is loaded only when one is needed.
import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { Invocation } from '../claude/cli/arguments.ts';
import { memoryDirFor } from '../claude/project.ts';
import { findTranscript } from '../claude/transcript/files.ts';
import type { Settings } from '../settings/schema.ts';
import { readManifest } from '../store/manifest.ts';
import { liveRuns } from '../store/runs.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { findSavedSession } from '../store/sessions.ts';
import { explain } from '../system/errors.ts';
import { formatBytes } from '../system/text/format.ts';
import { healthOf, restoreOrAccept, seemsOnlyGrown } from '../transcripts/health.ts';
import { readOrRebuildIndex } from '../transcripts/rebuild-index.ts';
import { recentSessions, toContinue } from '../transcripts/recent-sessions.ts';

/** Brings back a transcript that is missing or empty, and warns of other damage. `sessionId` is set if there is one to resume. */
export async function beforeResume(
  { opens, print }: Invocation,
  settings: Settings,
  cwd: string,
): Promise<{ sessionId: string | undefined; notices: string[]; filesOffer?: string }> {
  const { backupDir } = settings;
  const notices: string[] = [];
  let sessionId = opens.kind === 'resume' ? opens.id : undefined;
  let filesOffer: string | undefined;
  try {
    sessionId ??= (await toContinue(await recentSessions(backupDir, cwd), { print }))?.sessionId;
    // An id keeps the case in which it was given to --session-id, and uuidgen prints capitals on macOS.
    const spellings = sessionId ? [sessionId, sessionId.toLowerCase(), sessionId.toUpperCase()] : [];
    const [saved] = (await Promise.all([...new Set(spellings)].map((id) => findSavedSession(backupDir, id)))).flat();
    if (saved && settings.replica) {
      const arrival = await (await import('./from-replica.ts')).receiveFromReplica(saved.folder, settings, cwd);
      if (arrival) notices.push(arrival.notice);
      filesOffer = arrival?.filesOffer;
    }
    const notice = saved && (await restoreOrWarn(saved.folder, cwd));
    if (notice) notices.push(notice);
    if (saved?.manifest?.cwd && hasLostMemory(saved.folder, saved.manifest.cwd))
      notices.push(...(await (await import('../worktree/memory.ts')).restoreMemory(backupDir, saved.manifest.cwd)));
  } catch (error) {
    notices.push(`The transcript was not checked against its backup. ${explain(error)}`);
  }
  return { sessionId: sessionId && (await findTranscript(sessionId)) ? sessionId : undefined, notices, filesOffer };
}

/** The memory counts as lost only if its folder is gone, since the user may have emptied it on purpose. */
function hasLostMemory(folder: SessionFolder, cwd: string): boolean {
  return existsSync(`${folder.path}/files/memory`) && !existsSync(memoryDirFor(cwd));
}

async function restoreOrWarn(folder: SessionFolder, cwd: string): Promise<string | undefined> {
  const { sessionId } = folder;
  const path = (await findTranscript(sessionId))?.path;
  let index = await readOrRebuildIndex(folder);
  let health = await healthOf(folder, index, path);
  if (health === 'missing' && (await readManifest(folder))?.purgedAt)
    return `Session ${sessionId} was deleted with "claude purge". To bring it back from our backup: claude-safe restore ${sessionId}`;
  if (health === 'missing' || health === 'emptied') {
    const { restoreSession } = await import('../transcripts/restore.ts');
    const { commandToMove } = await import('../transcripts/relocate.ts');
    const { bytes, movedFrom } = await restoreSession(folder, { cwd, isOpening: true });
    const move =
      movedFrom &&
      ` Its folder is gone, so it now belongs to this one. To undo that: ${commandToMove(sessionId, movedFrom)}`;
    return `The transcript of session ${sessionId} was ${health}. Restored it from the backup (${formatBytes(bytes)}).${move ?? ''}`;
  }
  const isLive = (await liveRuns(sessionId)).length > 0;
  const hasChanged = path && health !== 'empty' && (await stat(path)).ctimeMs > Date.parse(index.savedAt ?? '');
  // Comparing every byte takes long, and the supervisor does so once Claude Code has started.
  if (hasChanged && !isLive && !(await seemsOnlyGrown(folder, index, path))) {
    const { backUp } = await import('../transcripts/backup.ts');
    await backUp(folder, path);
    index = await readOrRebuildIndex(folder);
    health = await healthOf(folder, index, path);
  }
  if (health !== 'damaged') return undefined;
  return `The transcript of session ${sessionId} has lost messages that the backup holds. To get them back, exit and run: ${restoreOrAccept(sessionId)}`;
}
