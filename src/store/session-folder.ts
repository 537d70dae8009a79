import { join } from 'node:path';
import { isSessionId } from '../claude/session-id.ts';
import { SafeError } from '../system/errors.ts';
import { folderTemplate, SESSION_ID_PLACEHOLDER } from './backup-dir.ts';

/** Where one session's files lie. Nothing inside refers to this location, so the folder can be copied anywhere. */
export type SessionFolder = {
  sessionId: string;
  /** The setting that led here. */
  backupDir: string;
  path: string;
  manifest: string;
  journal: string;
  /** The briefs that the agent got, from versions whose transcripts do not record them. */
  briefs: string;
  handoff: string;
  checkpoint: string;
  checkpoints: string;
  transcript: string;
  terminal: string;
};

export function sessionFolder(backupDir: string, sessionId: string): SessionFolder {
  if (!isSessionId(sessionId)) throw new SafeError('BAD_SESSION_ID', `"${sessionId}" is not a session id.`);
  const path = folderTemplate(backupDir).replaceAll(SESSION_ID_PLACEHOLDER, sessionId);
  return {
    sessionId,
    backupDir,
    path,
    manifest: `${path}/manifest.json`,
    journal: `${path}/journal.jsonl`,
    briefs: `${path}/transcript/briefs.jsonl`,
    handoff: `${path}/current-task.md`,
    checkpoint: `${path}/current-task.json`,
    checkpoints: `${path}/checkpoints`,
    transcript: `${path}/transcript`,
    terminal: `${path}/terminal`,
  };
}

/** The folder to give `withLock` for one kind of writing. */
export function lockDir(folder: SessionFolder, name: string): string {
  return join(folder.path, '.locks', name);
}
