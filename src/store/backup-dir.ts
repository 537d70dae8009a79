import { accessSync, constants, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { explain, hasCode, SafeError } from '../system/errors.ts';
import { PRIVATE_DIR } from '../system/fs/durable.ts';
import { assertMounted } from '../system/fs/mounts.ts';

export const SESSION_ID_PLACEHOLDER = '{session-id}';

/** A backup dir with `{session-id}` names the session's folder itself; one without names its parent. */
export function folderTemplate(backupDir: string): string {
  return backupDir.includes(SESSION_ID_PLACEHOLDER) ? backupDir : join(backupDir, SESSION_ID_PLACEHOLDER);
}

/** The deepest folder that all sessions of a backup dir share. */
export function backupRoot(backupDir: string): string {
  const template = folderTemplate(backupDir);
  return dirname(template.slice(0, template.indexOf(SESSION_ID_PLACEHOLDER) + 1));
}

export function ensureBackupDir(backupDir: string): void {
  const root = backupRoot(backupDir);
  try {
    assertMounted(root);
    mkdirSync(root, { recursive: true, mode: PRIVATE_DIR });
    accessSync(root, constants.W_OK | constants.X_OK);
  } catch (cause) {
    // Work goes on without the disk. The first write tells the user, and the backup catches up once the disk is back.
    if (hasCode(cause, 'NOT_MOUNTED')) return;
    const reason = hasCode(cause, 'EEXIST') ? 'It is a file.' : explain(cause);
    throw new SafeError('UNUSABLE_BACKUP_DIR', `Cannot keep backups in ${root}. ${reason}`, {
      hint: 'You can choose another folder with --backup-dir.',
      cause,
    });
  }
}
