import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promptHistoryFile } from '../claude/paths.ts';
import { listTasks, taskLogDir, taskRecordPath } from '../registry/registry.ts';
import { secondHomeOf } from '../store/second-home.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { filesDir } from '../worktree/records.ts';

/** Where a session's text can be besides its transcript and our copies of that. */
export function otherCopiesOfText(sessionId: string, folders: SessionFolder[]): string[] {
  const inFolders = folders.flatMap((folder) => [
    ...[folder.terminal, folder.checkpoints, folder.checkpoint, folder.handoff, folder.manifest, folder.briefs],
    ...['side', 'replaced', 'images', 'pasted'].map((name) => join(folder.transcript, name)),
    filesDir(folder),
    // What the user removes from the others by hand stays there until the next --accept.
    secondHomeOf(folder),
    ...readdirSync(folder.path)
      .filter((name) => name.startsWith('task-'))
      .map((name) => join(folder.path, name)),
  ]);
  const tasks = listTasks()
    .filter((task) => task.sessionId === sessionId)
    .flatMap(({ key }) => [taskRecordPath(key), taskLogDir(key)]);
  return [...inFolders, ...tasks, promptHistoryFile()].filter((path) => existsSync(path));
}
