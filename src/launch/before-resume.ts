import { stat } from 'node:fs/promises';
import type { Invocation } from '../claude/cli/arguments.ts';
import { findTranscript, listTranscripts, projectDirFor } from '../claude/transcript/files.ts';
import type { Settings } from '../settings/schema.ts';
import { liveRuns } from '../store/runs.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { findSavedSession, listSavedSessions } from '../store/sessions.ts';
import { readIndex } from '../store/transcript-index.ts';
import { explain } from '../system/errors.ts';
import { formatBytes } from '../system/text/format.ts';
import { backUp } from '../transcripts/backup.ts';
import { healthOf } from '../transcripts/health.ts';
import { restoreSession } from '../transcripts/restore.ts';

type Opens = Extract<Invocation['opens'], { kind: 'resume' | 'continue' }>;

/** Brings back a transcript that is missing or empty, and warns of other damage. `sessionId` is set if there is one to resume. */
export async function beforeResume(
  opens: Opens,
  { backupDir }: Settings,
  cwd: string,
): Promise<{ sessionId: string | undefined; notices: string[] }> {
  const notices: string[] = [];
  let sessionId = opens.kind === 'resume' ? opens.id : undefined;
  try {
    sessionId ??= await sessionToContinue(backupDir, cwd);
    const [saved] = sessionId ? await findSavedSession(backupDir, sessionId) : [];
    const notice = saved && (await mend(saved.folder, cwd));
    if (notice) notices.push(notice);
  } catch (error) {
    notices.push(`The transcript was not checked against its backup. ${explain(error)}`);
  }
  return { sessionId: sessionId && (await findTranscript(sessionId)) ? sessionId : undefined, notices };
}

/** The one that `--continue` would pick if nothing had been lost. */
async function sessionToContinue(backupDir: string, cwd: string): Promise<string | undefined> {
  const [latest] = await listTranscripts(projectDirFor(cwd));
  for (const { folder, manifest } of await listSavedSessions(backupDir)) {
    if (manifest?.cwd !== cwd) continue;
    if ((await readIndex(folder)).generations.length === 0) continue;
    return Date.parse(manifest.activeAt) >= (latest?.modifiedAt ?? 0) ? folder.sessionId : latest?.sessionId;
  }
  return latest?.sessionId;
}

async function mend(folder: SessionFolder, cwd: string): Promise<string | undefined> {
  const { sessionId } = folder;
  const path = (await findTranscript(sessionId))?.path;
  let index = await readIndex(folder);
  let health = await healthOf(index, path);
  if (health === 'missing' || health === 'emptied') {
    const { bytes } = await restoreSession(folder, { cwd });
    return `The transcript of session ${sessionId} was ${health}. Restored it from the backup (${formatBytes(bytes)}).`;
  }
  const isLive = (await liveRuns(sessionId)).length > 0;
  if (path && health !== 'empty' && !isLive && (await stat(path)).ctimeMs > Date.parse(index.savedAt ?? '')) {
    await backUp(folder, path);
    index = await readIndex(folder);
    health = await healthOf(index, path);
  }
  if (health !== 'damaged') return undefined;
  return `The transcript of session ${sessionId} has lost messages that the backup holds. To get them back, exit and run: claude-safe restore ${sessionId}`;
}
