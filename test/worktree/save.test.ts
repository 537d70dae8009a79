import { subtle } from 'node:crypto';
import { existsSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { FileReader } from '../../src/worktree/read-files.ts';
import { filesDir } from '../../src/worktree/records.ts';
import { saveState } from '../../src/worktree/save.ts';
import { listStates } from '../../src/worktree/states.ts';
import { filesUnder, scratchDir } from '../rig/index.ts';
import { makeRepository, treeOf, watch } from './repository.ts';

const pathsOf = ({ files }) => files.map(({ path }) => path);

test('a state holds what differs from HEAD, with modes, links and deletions, and nothing that is ignored', async () => {
  const repo = makeRepository({ '.gitignore': 'build/\n', a: '1', b: '2', c: '3', 'run.sh': 'x', 'd/e': '4' });
  repo.write({ a: 'edited', 'new/"odd" é\nname': 'edited', 'build/out': 'x', staged: 's' });
  repo.sh('git add staged && rm b && chmod 755 run.sh && git rm -q --cached c && rm -r d && ln -s new d');
  const { save, folder } = watch(repo);
  const state = await save();
  expect(state).toMatchObject({ branch: 'main', head: repo.sh('git rev-parse HEAD').trim(), deleted: ['b', 'd/e'] });
  expect(pathsOf(state)).toEqual(['a', 'c', 'd', 'new/"odd" é\nname', 'run.sh', 'staged']);
  expect(state.files[2].type).toBe('link');
  expect(state.files[4].mode).toBe(0o755);
  expect(readdirSync(filesDir(folder, 'contents'))).toHaveLength(5);
  for (const path of filesUnder(folder.path)) expect(statSync(path).mode & 0o777).toBe(0o600);

  expect((await save('again')).id).toBe(state.id);
  repo.write({ a: 'EDITED' });
  expect((await save()).id).not.toBe(state.id);
  expect(readdirSync(filesDir(folder, 'contents'))).toHaveLength(6);
});

test('it writes nothing to the repository, needs no lock, and runs none of its programs', async () => {
  const repo = makeRepository({ '.gitattributes': '*.a filter=one\n*.b filter=two.x\n', 'x.a': '1', 'x.b': '1' });
  const trace = join(scratchDir(), 'ran');
  repo.sh(`git config filter.one.clean 'touch ${trace}; cat' && git config filter.one.required true
    git config filter.two.x.process 'touch ${trace}' && git config core.fsmonitor 'touch ${trace}'
    printf '#!/bin/sh\\ntouch ${trace}' > .git/hooks/post-index-change && chmod +x .git/hooks/post-index-change
    printf 2 > x.a && printf 2 > x.b && touch -t 200101010000 .gitattributes`);
  const before = treeOf(join(repo.root, '.git'));
  const { save } = watch(repo);
  expect(pathsOf(await save())).toEqual(['x.a', 'x.b']);
  expect(treeOf(join(repo.root, '.git'))).toEqual(before);
  repo.write({ '.git/index.lock': '', y: '' });
  expect(pathsOf(await save())).toContain('y');
  expect(existsSync(trace)).toBe(false);
});

test('it covers submodules, conflicts, edits that git is told to overlook, and a repository with no commit', async () => {
  const library = makeRepository({ 'lib.c': '1' });
  const repo = makeRepository({ local: '1', same: '1', fight: '0\n' });
  repo.sh(`git -c protocol.file.allow=always submodule -q add ${library.root} lib && git commit -qm lib
    git checkout -qb other && echo 1 > fight && git commit -qam 1 && git checkout -q main
    echo 2 > fight && git commit -qam 2; git merge other; git update-index --assume-unchanged local same`);
  repo.write({ 'lib/lib.c': '2', local: '2' });
  const { save, run } = watch(repo);
  expect(pathsOf(await save())).toEqual(['fight', 'lib/lib.c', 'local']);
  expect(await run('git -C lib checkout .')).toEqual(['lib/lib.c']);

  repo.sh('rm -rf .git .gitmodules lib && git init -q -b fresh');
  expect(await save()).toMatchObject({ head: null, branch: 'fresh', files: { length: 3 } });
});

test('preparing for the first turn saves nothing, and hides no file that is marked afterwards', async () => {
  const repo = makeRepository({ local: '1' });
  repo.write({ local: '2' });
  const { guard, folder, save } = watch(repo);
  guard.prepare(repo.root);
  await guard.finish();
  expect(existsSync(folder.path)).toBe(false);
  repo.sh('git update-index --assume-unchanged local');
  expect(pathsOf(await save())).toEqual(['local']);
});

test('a file is read again until it is old enough for its times to show a change', async () => {
  const repo = makeRepository({ a: 'fresh' });
  const changedAt = statSync(join(repo.root, 'a')).ctimeMs;
  const [now, digest] = [vi.spyOn(Date, 'now'), vi.spyOn(subtle, 'digest')];
  onTestFinished(() => vi.restoreAllMocks());
  const reader = new FileReader();
  const reads = [];
  for (const age of [0, 1000, 3000, 4000]) {
    now.mockReturnValue(changedAt + age);
    await reader.read(repo.root, ['a']);
    reads.push(digest.mock.calls.length);
  }
  expect(reads).toEqual([1, 2, 3, 3]);
});

test('what is left out is named', async () => {
  const repo = makeRepository({ z: '' });
  repo.write({ z: '1234', big: '123456', b: '1234', c: '1234', 'deep/1': '', 'more/deep/1': '', 'more/deep/2': '' });
  repo.sh('git init -q nested');
  const { folder } = watch(repo);
  const limits = { fileBytes: 5, stateBytes: 9, files: 5 };
  const { state } = await saveState({ folder, root: repo.root, reader: new FileReader(), limits }, '');
  expect(pathsOf(state)).toEqual(['b', 'deep/1', 'z']);
  expect(state.leftOut.map(({ path, reason }) => `${path} ${reason}`)).toEqual([
    'big file-too-large',
    'c state-too-large',
    'more/ too-many',
    'nested/ repository',
  ]);
});

test.runIf(process.platform === 'linux')('a name that is not UTF-8 is named as left out', async () => {
  const repo = makeRepository();
  writeFileSync(Buffer.from(`${repo.root}/caf\xe9`, 'latin1'), '');
  expect((await watch(repo).save()).leftOut).toEqual([{ path: 'caf\ufffd', reason: 'name' }]);
});

test('a home that is kept in git has only its tracked files saved', async () => {
  const repo = makeRepository({ '.profile': '1' }, homedir());
  repo.write({ '.profile': '2', '.ssh/key': 'secret' });
  expect(await watch(repo).save()).toMatchObject({ files: [{ path: '.profile' }], leftOut: [{ reason: 'home' }] });
});

test('backups inside the project are neither saved nor shown to git, and come back when deleted', async () => {
  const repo = makeRepository();
  repo.write({ 'results/mine.txt': '1' });
  const { save, folder } = watch(repo, { backupDir: join(repo.root, 'results') });
  const { id } = await save();
  expect(await save()).toMatchObject({ id, files: [{ path: 'results/mine.txt' }] });
  expect(repo.sh('git status --porcelain -uall')).not.toContain('/files/');
  rmSync(folder.path, { recursive: true });
  const { files } = await save();
  expect(readdirSync(filesDir(folder, 'contents'))).toEqual([files[0].sha256]);
});

test('a command does not wait for a slow git, and what was not saved in time is named', async () => {
  const repo = makeRepository({ a: '1' });
  repo.write({ a: '2', kept: 'x' });
  const [bin, git] = [scratchDir(), repo.sh('command -v git').trim()];
  // This git holds back its answer until the command has run, which it never would if the command waited.
  const slow = `#!/bin/sh\n${git} "$@"\ncase "$*" in *status*) touch ${bin}/asked; until [ -e ${bin}/ran ]; do sleep 0.02; done;; esac`;
  writeFileSync(join(bin, 'git'), slow, { mode: 0o755 });
  vi.stubEnv('PATH', `${bin}:${process.env.PATH}`);
  onTestFinished(() => vi.unstubAllEnvs());
  const { run, heard, folder } = watch(repo, { waitMs: 50 });
  await run(`rm a; touch ${bin}/ran`);
  expect(heard.leftOut).toContainEqual({ path: '.', reason: 'late' });
  expect(pathsOf((await listStates(folder))[0])).toEqual(['kept']);
});

test('a file that the command changed before it was read is not passed off as the earlier one', async () => {
  const repo = makeRepository();
  const beganAt = Date.now();
  repo.write({ changed: 'by the command' });
  expect(await new FileReader().read(repo.root, ['changed', 'gone'], { commandBeganAt: () => beganAt })).toEqual({
    files: [],
    leftOut: ['gone', 'changed'].map((path) => ({ path, reason: 'late' })),
  });
});
