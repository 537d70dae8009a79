import { cpSync, existsSync, readdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { memoryDirFor } from '../../src/claude/project.ts';
import { updateManifest } from '../../src/store/manifest.ts';
import { backUp } from '../../src/transcripts/backup.ts';
import { filesDir } from '../../src/worktree/records.ts';
import { filesUnder, madeUpSession, openDesk, readText, scratchDir, textsUnder } from '../rig/index.ts';
import { makeRepository, watch } from '../worktree/repository.ts';

/** The commands get this process's own scratch home, so that the test can save states without Claude Code. */
const deskAtHome = () => openDesk({ env: { HOME: homedir() } });

async function sessionIn(cwd, words = 'a request') {
  const session = madeUpSession({ cwd });
  session.append(session.talk.user(words), session.talk.reply('Done.'));
  await backUp(session.folder, session.path);
  return session;
}

async function sessionWithEdits() {
  const desk = await deskAtHome();
  const repo = makeRepository({ a: 'committed\n' }, desk.project);
  repo.write({ a: 'edited\n', 'src/b': 'made\n' });
  const session = await sessionIn(repo.root);
  return { desk, repo, ...watch(repo, { sessionId: session.id }) };
}

it('restore and show name a loss until its files are back, which can be undone', async () => {
  const { desk, repo, run, heard } = await sessionWithEdits();
  await run('git checkout -q a');
  const id = heard.losses[0].stateId;
  const cure = `claude-safe files restore ${id} a`;
  for (const command of ['restore', 'show']) expect((await desk.safe(command)).stdout).toContain(cure);
  expect((await desk.safe('files')).stdout).toMatch(
    /before: git checkout -q a.*2 files: a, src\/b.*changes lost afterwards: a/s,
  );
  expect((await desk.safe('files', 'diff', id)).stdout).toContain('-committed\n+edited');

  const { undo } = await desk.json(...cure.split(' ').slice(1));
  expect(repo.read('a')).toBe('edited\n');
  expect((await desk.safe('restore')).stdout).not.toContain('files restore');
  expect((await desk.safe('show')).stdout).toContain('back again: a, lost to `git checkout -q a`');
  await desk.run(undo.split(' '));
  expect(repo.read('a')).toBe('committed\n');
});

it('with --to, files come back from any folder, even when the worktree is gone', async () => {
  const { desk, repo, save } = await sessionWithEdits();
  const { id } = await save();
  const restore = () =>
    desk.run(['claude-safe', 'files', 'restore', id, join(repo.root, 'a'), '--to', repo.root], { cwd: desk.tmp });
  repo.sh('echo later > a && git commit -qam later');
  expect((await restore()).stdout).toMatch(/Restored 1 file.*HEAD has moved.*To undo/s);
  rmSync(repo.root, { recursive: true });
  await restore();
  expect(textsUnder(repo.root)).toEqual(['edited\n']);
});

it('the states of a copied folder are taken over, also when the session is known here', async () => {
  const { desk, repo, save, folder } = await sessionWithEdits();
  const { id } = await save();
  const copy = join(scratchDir(), folder.sessionId);
  cpSync(folder.path, copy, { recursive: true });
  rmSync(filesDir(folder), { recursive: true });
  repo.sh('git checkout -q a');
  await desk.json('restore', copy);
  expect(await desk.json('files', 'restore', id)).toMatchObject({ restored: ['a'] });
});

it('status, check and verify cover the saved files', async () => {
  const { desk, repo, save, folder } = await sessionWithEdits();
  writeFileSync(join(repo.root, 'huge'), Buffer.alloc(10 * 2 ** 20 + 1));
  const { files } = await save();
  const status = await desk.json('status');
  expect(status.files).toMatchObject({ states: 1, leftOut: [{ path: 'huge', reason: 'file-too-large' }] });
  expect(status.allBackups).toEqual({ sessions: 1, bytes: Buffer.byteLength(textsUnder(folder.path).join('')) });
  const findings = JSON.parse((await desk.safe('check', '--json', '--claude-path=/nowhere')).stdout);
  expect(findings.find(({ name }) => name === 'backups').detail).toMatch(/^[\d.]+ k?B in 1 session, also linked/);

  writeFileSync(filesDir(folder, 'contents', files[0].sha256), 'EDITED\n');
  expect(await desk.safe('verify')).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('version of a.') });
  await desk.json('backup');
  expect(await desk.json('verify')).toMatchObject([{ ok: true }]);

  rmSync(join(repo.root, '.git'), { recursive: true });
  expect((await desk.safe('status')).stdout.match(/git repository/g)).toHaveLength(1);
});

it('prune sums up in one line what it would keep', async () => {
  const desk = await deskAtHome();
  for (let n = 0; n < 3; n++) {
    const { folder, path } = await sessionIn(desk.project);
    await updateManifest(folder, (manifest) => void Object.assign(manifest, { activeAt: '2020-01-01T00:00:00.000Z' }));
    rmSync(path);
  }
  expect((await desk.safe('prune', '--older-than', '1d', '--dry-run')).stdout).toMatch(
    /^Would keep 3 sessions \(.*\): 3 where it holds the last copy of a transcript\.\nNothing to remove\.$/,
  );
});

it("backup --all saves a project's memory once, with its latest session", async () => {
  const desk = await deskAtHome();
  const sessions = [await sessionIn(desk.project), await sessionIn(desk.project)];
  utimesSync(sessions[0].path, 1, 1);
  const note = desk.write(join(memoryDirFor(desk.project), 'MEMORY.md'), 'Use tabs.');
  await desk.json('backup', '--all');
  expect(sessions.map(({ folder }) => existsSync(filesDir(folder, 'memory')))).toEqual([false, true]);
  rmSync(join(homedir(), '.claude'), { recursive: true });
  expect(await desk.json('restore', '--all')).toHaveLength(2);
  expect(readText(note)).toBe('Use tabs.');
});

it('after backup --accept or a purge, no cache and no second home holds the old text', async () => {
  const desk = await deskAtHome();
  const holdersOf = (secret) => filesUnder(homedir()).filter((file) => readText(file).includes(secret));
  const edited = await sessionIn(desk.project, 'SECRET-1');
  for (const command of ['show', 'handoff', 'sessions']) await desk.json(command);
  writeFileSync(edited.path, readText(edited.path).replace('SECRET-1', 'masked'));
  await desk.json('backup', edited.id, '--accept');
  expect(holdersOf('SECRET-1')).toEqual([]);

  const { folder } = await sessionIn(desk.project, 'SECRET-2');
  rmSync(folder.path, { recursive: true });
  await desk.safe('purge', '.', '--yes');
  expect(holdersOf('SECRET-2')).toEqual([]);
  expect(readdirSync(folder.backupDir)).toEqual([edited.id]);
});
