import { stat } from 'node:fs/promises';
import type { Invocation } from '../claude/cli/arguments.ts';
import { findTranscript } from '../claude/transcript/files.ts';
import type { Settings } from '../settings/schema.ts';
import { liveRuns } from '../store/runs.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { findSavedSession } from '../store/sessions.ts';
import { readIndex } from '../store/transcript-index.ts';
import { explain } from '../system/errors.ts';
import { formatBytes } from '../system/text/format.ts';
import { backUp } from '../transcripts/backup.ts';
import { healthOf, restoreOrAccept } from '../transcripts/health.ts';
import { recentSessions, toContinue } from '../transcripts/recent-sessions.ts';
import { restoreSession } from '../transcripts/restore.ts';

/** Brings back a transcript that is missing or empty, and warns of other damage. `sessionId` is set if there is one to resume. */
export async function beforeResume(
  { opens, print }: Invocation,
  { backupDir }: Settings,
  cwd: string,
): Promise<{ sessionId: string | undefined; notices: string[] }> {
  const notices: string[] = [];
  let sessionId = opens.kind === 'resume' ? opens.id : undefined;
  try {
    sessionId ??= (await toContinue(await recentSessions(backupDir, cwd), { print }))?.sessionId;
    // An id keeps the case in which it was given to --session-id, and uuidgen prints capitals on macOS.
    const spellings = sessionId ? [sessionId, sessionId.toLowerCase(), sessionId.toUpperCase()] : [];
    const [saved] = (await Promise.all([...new Set(spellings)].map((id) => findSavedSession(backupDir, id)))).flat();
    const notice = saved && (await mend(saved.folder, cwd));
    if (notice) notices.push(notice);
  } catch (error) {
    notices.push(`The transcript was not checked against its backup. ${explain(error)}`);
  }
  return { sessionId: sessionId && (await findTranscript(sessionId)) ? sessionId : undefined, notices };
}

async function mend(folder: SessionFolder, cwd: string): Promise<string | undefined> {
  const { sessionId } = folder;
  const path = (await findTranscript(sessionId))?.path;
  let index = await readIndex(folder);
  let health = await healthOf(folder, index, path);
  if (health === 'missing' || health === 'emptied') {
    const { bytes } = await restoreSession(folder, { cwd, isOpening: true });
    return `The transcript of session ${sessionId} was ${health}. Restored it from the backup (${formatBytes(bytes)}).`;
  }
  const isLive = (await liveRuns(sessionId)).length > 0;
  if (path && health !== 'empty' && !isLive && (await stat(path)).ctimeMs > Date.parse(index.savedAt ?? '')) {
    await backUp(folder, path);
    index = await readIndex(folder);
    health = await healthOf(folder, index, path);
  }
  if (health !== 'damaged') return undefined;
  return `The transcript of session ${sessionId} has lost messages that the backup holds. To get them back, exit and run: ${restoreOrAccept(sessionId)}`;
}
