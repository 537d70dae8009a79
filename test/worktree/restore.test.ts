import { chmodSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { contentPath } from '../../src/worktree/contents.ts';
import { diffState } from '../../src/worktree/diff.ts';
import { addRecord, filesDir } from '../../src/worktree/records.ts';
import { restoreFiles, writeSavedFile } from '../../src/worktree/restore.ts';
import { findState, listStates } from '../../src/worktree/states.ts';
import { selectPaths, targetAround } from '../../src/worktree/target.ts';
import { commandToUndo } from '../../src/worktree/wording.ts';
import { LONG, SLOW, scratchDir } from '../rig/index.ts';
import { makeRepository, treeOf, watch } from './repository.ts';

const restore = (folder, state, root) =>
  restoreFiles({ folder, state }, state.files, { root, head: null, branch: null });

async function savedEdits() {
  const repo = makeRepository({ a: 'committed\n', gone: '' });
  repo.write({ a: 'edited\n', 'src/new': 'made\n' });
  repo.sh('rm gone');
  const { save, folder } = watch(repo);
  const state = await save();
  repo.sh('git reset -q --hard && git clean -qfd');
  return { repo, folder, state };
}

test('a restore removes nothing, and what it replaces can be brought back', async () => {
  const { repo, folder, state } = await savedEdits();
  repo.write({ a: 'later work\n', other: '' });
  expect(await diffState({ folder, state }, repo.root)).toEqual([
    { path: 'a', change: 'content', patch: '--- worktree/a\n+++ saved/a\n@@ -1,1 +1,1 @@\n-later work\n+edited\n' },
    { path: 'src/new', change: 'missing', patch: expect.stringContaining('+made') },
    { path: 'gone', change: 'undeleted', patch: null },
  ]);
  const { restored, undoId } = await restore(folder, state, repo.root);
  expect(restored).toEqual(['a', 'src/new']);
  expect(Object.keys(treeOf(repo.root))).toEqual(['a', 'gone', 'other', 'src/new']);
  expect(repo.read('a')).toBe('edited\n');
  expect(await restore(folder, state, repo.root)).toMatchObject({ restored: [], undoId: null });

  await restore(folder, (await findState([folder], undoId.slice(0, 7))).state, repo.root);
  expect(repo.read('a')).toBe('later work\n');
});

test('a file that cannot be saved first is not replaced', async () => {
  const { repo, folder, state } = await savedEdits();
  repo.sh('rm a && dd if=/dev/zero of=a bs=1 count=0 seek=300000000');
  expect(await restore(folder, state, repo.root)).toMatchObject({ restored: ['src/new'], failed: [{ path: 'a' }] });
});

test('a file that appears during the restore is not replaced', async () => {
  const { repo, folder, state } = await savedEdits();
  const file = state.files.find(({ path }) => path === 'src/new');
  repo.write({ 'src/new': 'just written' });
  await expect(writeSavedFile(folder, file, repo.root, undefined)).rejects.toMatchObject({ code: 'CHANGED' });
  expect(repo.read('src/new')).toBe('just written');
});

test('a folder that has taken the place of a file stays, and is named', async () => {
  const { repo, folder, state } = await savedEdits();
  repo.write({ 'src/new/inner': 'later work' });
  const { failed } = await restore(folder, state, repo.root);
  expect(failed).toEqual([{ path: 'src/new', reason: expect.stringContaining('It is now a folder.') }]);
  expect(repo.read('src/new/inner')).toBe('later work');
});

test('a damaged copy is not written, and holds back no other', async () => {
  const { repo, folder, state } = await savedEdits();
  writeFileSync(contentPath(folder, state.files[0].sha256), 'EDITED\n');
  const { restored, failed } = await restore(folder, state, repo.root);
  expect([restored, failed[0].reason]).toEqual([['src/new'], expect.stringContaining('does not match its saved hash')]);
  expect(repo.read('a')).toBe('committed\n');
});

test('nothing is written outside the target, whatever a backup says', async () => {
  const [repo, outside] = [makeRepository(), scratchDir()];
  repo.write({ file: 'x' });
  symlinkSync(outside, join(repo.root, 'link'));
  const { save, folder } = watch(repo);
  const { id: _, ...state } = await save();
  const [file, link] = state.files;
  const forge = async (changes) =>
    findState([folder], (await addRecord(folder, 'states', { ...state, ...changes })).id);
  for (const path of ['../x', `${outside}/x`, 'a/../../x', '.git/hooks/pre-commit', 'sub/.GIT/config', ''])
    await expect(forge({ files: [{ ...file, path }] })).rejects.toMatchObject({ code: 'DAMAGED_FILE' });

  // Once through a link that is already there, and once through one that the restore itself makes.
  const through = await forge({ files: [link, { ...file, path: 'link/x' }], root: outside });
  for (const root of [repo.root, scratchDir()])
    expect((await restore(folder, through.state, root)).failed).toMatchObject([{ path: 'link/x' }]);
  await expect(targetAround(scratchDir(), through.state)).rejects.toMatchObject({ code: 'NO_WORKTREE' });

  writeFileSync(join(outside, 'victim'), 'mine');
  repo.sh(`rm file && ln -s ${outside}/victim file`);
  expect((await restore(folder, state, repo.root)).restored).toEqual(['file']);
  expect(treeOf(outside)).toEqual({ victim: expect.stringMatching(/ mine$/) });
});

test('the files go to their own worktree or a clone of it, and not to a sibling or a stranger', async () => {
  const { repo, state } = await savedEdits();
  const [clone, sibling] = [scratchDir(), scratchDir()];
  repo.sh(`git clone -q . ${clone} && git worktree add -q ${sibling} && mkdir sub`);
  expect(await targetAround(join(repo.root, 'sub'), state)).toEqual({
    root: repo.root,
    head: state.head,
    branch: 'main',
  });
  expect((await targetAround(clone, state)).root).toBe(clone);
  for (const cwd of [sibling, makeRepository().root])
    await expect(targetAround(cwd, state)).rejects.toMatchObject({ code: 'OTHER_WORKTREE' });
});

test('a path may start from this folder or from the top, and a wrong one is refused', async () => {
  const { repo, state } = await savedEdits();
  const select = (...paths) =>
    selectPaths(state, paths, { cwd: join(repo.root, 'src'), root: repo.root }).files.map(({ path }) => path);
  for (const path of ['new', '.', 'src/', './new', 'src/new', join(repo.root, 'src')])
    expect(select(path)).toEqual(['src/new']);
  expect(select('..')).toEqual(['a', 'src/new']);
  expect(() => select('sr')).toThrow('holds no "sr"');
});

test('the command that undoes a loss brings back only what was lost', () => {
  const { root, sh } = makeRepository();
  sh('mkdir src && git worktree add -q inner');
  const loss = { stateId: 'ab', root, paths: ['src/a b'], isWholeState: false };
  expect(commandToUndo(loss, `${root}/src`)).toBe("claude-safe files restore ab 'a b'");
  expect(commandToUndo({ ...loss, paths: ['-rf'] }, root)).toBe('claude-safe files restore ab --lost');
  expect(commandToUndo(loss, `${root}/inner`)).toBe(`claude-safe files restore ab '${root}/src/a b' --to ${root}`);
  expect(commandToUndo({ ...loss, root: '/my repo', isWholeState: true })).toBe(
    "claude-safe files restore ab --to '/my repo'",
  );
});

test('a record of a newer format is refused', async () => {
  const { folder, state } = await savedEdits();
  writeFileSync(filesDir(folder, 'states', readdirSync(filesDir(folder, 'states'))[0]), '{"formatVersion":2}');
  await expect(findState([folder], state.id)).rejects.toMatchObject({ code: 'NEWER_FORMAT' });
});

const path = fc.constantFrom('a', 'b', 'dir/c', 'dir/sub/d', 'é "e"', '-f', 'g\nh');
const edit = fc.oneof(
  { weight: 3, arbitrary: fc.record({ path, bytes: fc.uint8Array(), mode: fc.constantFrom(0o644, 0o755, 0o600) }) },
  fc.record({ path, target: fc.constantFrom('a', '../nowhere', '/') }),
  fc.record({ path }),
);
const command = fc.constantFrom(
  'git reset -q --hard',
  'git reset -q --hard && git clean -qfd',
  'git checkout -q -- .',
  'git restore --staged --worktree .',
  'git clean -qfd',
  'git stash -qu && git stash clear',
  'git add -A && git reset -q --hard',
  'git add -A && git commit -qm more && git switch -qfC other HEAD~',
  'rm -rf dir',
  'mv -f a b',
);

function apply(root, { path, bytes, mode, target }) {
  const file = join(root, path);
  rmSync(file, { force: true });
  mkdirSync(dirname(file), { recursive: true });
  if (target) symlinkSync(target, file);
  if (!bytes) return;
  writeFileSync(file, bytes);
  chmodSync(file, mode);
}

const TITLE = 'after random edits and destructive commands, every state restores byte for byte';
test(TITLE, SLOW, () => restoresEveryState(4));
test(`${TITLE}, in more runs`, LONG, () => restoresEveryState(25));

async function restoresEveryState(numRuns) {
  const rounds = fc.array(fc.tuple(fc.array(edit, { minLength: 1, maxLength: 5 }), command), {
    minLength: 3,
    maxLength: 5,
  });
  const property = fc.asyncProperty(rounds, async (steps) => {
    const repo = makeRepository({ a: 'first', b: 'second', 'dir/c': 'third' });
    const { run, folder } = watch(repo);
    const worktrees = new Map();
    for (const [edits, text] of steps) {
      for (const each of edits) apply(repo.root, each);
      const before = treeOf(repo.root);
      await run(`${text} || true`);
      worktrees.set((await listStates(folder)).at(-1), before);
    }
    for (const [state, before] of worktrees) {
      repo.sh(`git reset -q --hard ${state.head} && git clean -qfd`);
      expect((await restore(folder, state, repo.root)).failed).toEqual([]);
      for (const deleted of state.deleted) rmSync(join(repo.root, deleted), { force: true });
      expect(treeOf(repo.root)).toEqual(before);
    }
  });
  await fc.assert(property, { numRuns });
}
