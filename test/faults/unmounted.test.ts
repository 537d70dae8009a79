import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { bash, canMount, FULL_CONTEXT, inOrder, openDesk, PRIVATE_MOUNTS, safeTool, say } from '../rig/index.ts';

it.skipIf(!canMount)('writes nothing under the mount point while the backup disk is away, and catches up', async () => {
  const desk = await openDesk();
  const [device, disk] = ['device', 'disk'].map((name) => join(desk.root, name));
  for (const dir of [device, disk]) mkdirSync(dir);
  const mount = `mount --bind ${device} ${disk}`;
  const backupDir = `--backup-dir=${disk}/backups`;
  desk.model.script = inOrder(
    bash(`until [ -e ${disk}/backups/*/transcript/index.json ]; do sleep 0.05; done; umount -l ${disk}`),
    safeTool('checkpoint', { task: 'a task', nextAction: 'Edit a.ts' }),
    bash('echo while it was away', FULL_CONTEXT),
    bash(`claude-safe status; claude-safe backup ${backupDir}`),
    say('Still working.'),
    bash(mount),
    say('Mounted.'),
    bash('claude-safe verify && claude-safe search --json "while it was away" && claude-safe status'),
    say('Checked.'),
  );
  const terminal = desk.terminal();
  const script = `mount -t tmpfs none ${device} && ${mount} && exec claude-safe ${backupDir}`;
  await terminal.launch([...PRIVATE_MOUNTS, 'sh', '-c', script]);
  await terminal.enter('go');
  await terminal.see('Still working.');
  // This process is outside the mount namespace, and so sees what lies underneath.
  expect(readdirSync(disk)).toEqual([]);
  expect(desk.model.turns.at(-1).last.match(/disk is not mounted/g)).toHaveLength(2);

  await terminal.enter('mount it');
  await terminal.see('Mounted.');
  for (const what of ['the transcript', 'the recording']) await desk.logged(`Protected again: ${what}.`);
  await terminal.enter('check it');
  await terminal.see('Checked.');
  expect(desk.model.turns.at(-1).last).toMatch(/"excerpt".*Transcript +ok/s);
  await terminal.quit();

  const later = await desk.print([backupDir, 'with no disk at all'], say('ok'));
  expect(later).toMatchObject({ stdout: 'ok', stderr: expect.stringContaining('is not mounted') });
  expect(readdirSync(disk)).toEqual([]);
});
