// Which backups a purge marks. What Claude Code's own `purge` deletes is tested in e2e/purge.test.ts.
import { mkdirSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { passThrough } from '../../src/launch/pass-through.ts';
import { purge } from '../../src/launch/purge.ts';
import { rememberBackupDir } from '../../src/store/known-dirs.ts';
import { readManifest } from '../../src/store/manifest.ts';
import { scratchDir } from '../rig/index.ts';
import { savedSession } from '../transcripts/saved-session.ts';

vi.mock('../../src/launch/pass-through.ts');
vi.mock('../../src/system/text/stdio.ts');

async function marksAfter(args, deleted, sessions) {
  passThrough.mockImplementationOnce(async () => {
    for (const path of deleted) rmSync(path, { recursive: true });
    return { code: 0 };
  });
  await purge(['purge', ...args], {});
  return Promise.all(sessions.map(async ({ folder }) => (await readManifest(folder)).purgedAt !== undefined));
}

async function sweptSession(where) {
  const session = await savedSession(where);
  rmSync(dirname(session.path), { recursive: true });
  return session;
}

it('marks what was deleted and what was swept below it, and nothing that is still there or elsewhere', async () => {
  const cwd = scratchDir();
  const sessions = [
    await savedSession({ cwd }),
    await sweptSession({ cwd: join(cwd, 'swept') }),
    await savedSession({ cwd: join(cwd, 'spared') }),
    await sweptSession({ cwd: `${cwd}-2` }),
    await savedSession({ cwd: join(cwd, 'swept-and-spared') }),
  ];
  rmSync(sessions[4].path);
  expect(await marksAfter([cwd], [dirname(sessions[0].path)], sessions)).toEqual([true, true, false, false, false]);
});

it('marks a project of which Claude Code has nothing left only when the user has said yes', async () => {
  const [named, other] = [await sweptSession({ cwd: scratchDir() }), await sweptSession({ cwd: scratchDir() })];
  for (const flags of [[], ['-y', '--dry-run'], ['-y', '--all'], ['-y', other.cwd]])
    expect(await marksAfter([named.cwd, ...flags], [], [named, other])).toEqual([false, false]);
  expect(await marksAfter([named.cwd, '--yes'], [], [named, other])).toEqual([true, false]);
});

it('does not mark a swept session when Claude Code has left its project in place', async () => {
  const session = await savedSession();
  rmSync(session.path);
  expect(await marksAfter([session.cwd, '-y'], [], [session])).toEqual([false]);
});

it("does not mark another account's sessions", async () => {
  const home = join(homedir(), 'other-account');
  mkdirSync(home);
  const sessions = [await sweptSession({}), await sweptSession({ home })];
  await rememberBackupDir(sessions[1].folder.backupDir);
  expect(await marksAfter(['--all', '-y'], [], sessions)).toEqual([true, false]);
});
