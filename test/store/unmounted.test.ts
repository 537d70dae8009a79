// faults/unmounted.test.ts takes a real disk away, where the system allows that.
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ensureBackupDir } from '../../src/store/backup-dir.ts';
import { sessionFolder } from '../../src/store/session-folder.ts';
import { stateDir } from '../../src/system/fs/paths.ts';
import { backUp } from '../../src/transcripts/backup.ts';
import { madeUpSession, scratchDir } from '../rig/index.ts';

it('writes nothing in a folder that used to be the mount point of the backup disk', async () => {
  const { id, path, talk, append } = madeUpSession();
  const mountPoint = scratchDir();
  const dir = join(mountPoint, 'backups');
  append(talk.user('one'));
  mkdirSync(stateDir('disks'), { recursive: true });
  writeFileSync(stateDir('disks', 'a.json'), JSON.stringify({ formatVersion: 1, dir, mountPoint }));
  ensureBackupDir(dir);
  await expect(backUp(sessionFolder(dir, id), path)).rejects.toMatchObject({ code: 'NOT_MOUNTED' });
  expect(readdirSync(mountPoint)).toEqual([]);
});
