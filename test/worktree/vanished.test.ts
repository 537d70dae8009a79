// @module-tag slow
import { expect, test } from 'vitest';
import { reviewLosses } from '../../src/worktree/losses.ts';
import { scratchDir } from '../rig/index.ts';
import { makeRepository, watch } from './repository.ts';

test.each([
  ['git reset -q --hard && git clean -qfd', ['a', 'new']],
  ['git checkout a', ['a']],
  ['rm a', ['a']],
  ['mv new a', ['a']],
  ['git stash -q', []],
  ['git stash -qu', []],
  ['git stash -qu && git stash drop -q', ['a', 'new']],
  ['git stash -q && git clean -qf', ['new']],
  ['echo more >> a && git add -A && git commit -qm x && git checkout -q HEAD~', []],
  ['mv new renamed', []],
  ['echo more >> a; rm b', []],
  ['echo new > .gitignore; rm b', []],
  ['rm -rf .git new', ['new']],
  ['echo other > ../other && cp ../other new', ['new']],
  [': > a', ['a']],
  ['(cat a; echo more) > tmp && mv tmp a', []],
  ['sed "s/^/  /" a > tmp && mv tmp a; rm b', []],
  ['mv new renamed && echo more >> renamed', []],
  ['git mv a c && echo more >> c && git commit -qam moved', []],
  ['rm a && git commit -qam removed', ['a']],
  // A build writes its output anew each time.
  ['rm b; echo rebuilt > "$(echo wen | rev)"', []],
])('after `%s`, the changes to %j have vanished', async (command, lost) => {
  const repo = makeRepository({ a: '1', b: '2' });
  repo.write({ a: 'edited\n', new: 'made\n' });
  expect(await watch(repo).run(command)).toEqual(lost);
});

test('a command that is run from outside the repository is covered too', async () => {
  const repo = makeRepository({ a: '1' });
  repo.write({ a: '2' });
  expect(await watch(repo).run(`cd ${repo.root} && git reset -q --hard`, scratchDir())).toEqual(['a']);
});

test.each([
  ['git checkout -q other -- a', ['a']],
  ['git show other:a > a', ['a']],
  ['git reset -q --hard && git cherry-pick other', ['a']],
  ['git checkout -q a && git merge -q --no-ff -m merged other', ['a']],
  ['git checkout -q a && git checkout -q other && git rebase -qf main', ['a']],
  ['git merge -q --autostash other', []],
  ['git commit -qam mine && git rebase -q other', []],
])('beside a branch that changes the same file, after `%s`, the changes to %j have vanished', async (command, lost) => {
  const text = (first, last) => `${first}\n2\n3\n4\n5\n${last}\n`;
  const repo = makeRepository({ a: text(1, 6) });
  repo.sh('git checkout -qb other');
  repo.write({ a: text('theirs', 6) });
  repo.sh("GIT_COMMITTER_DATE='2001-01-01 12:00' git commit -qam theirs && git checkout -q main");
  repo.write({ a: text(1, 'mine') });
  expect(await watch(repo).run(command)).toEqual(lost);
});

test('a stash from just before the command does not hide a loss', async () => {
  const repo = makeRepository({ a: '1' });
  repo.sh('echo stashed > a && GIT_COMMITTER_DATE="@$(($(date +%s) + 60))" git stash -q && echo later > a');
  expect(await watch(repo).run('git checkout -q a')).toEqual(['a']);
});

test('a loss is told once when two commands overlap, and again when it happens again', async () => {
  const repo = makeRepository({ b: '' });
  const { guard, run, folder, heard } = watch(repo);
  repo.write({ a: 'work' });
  await guard.beforeCommand({ id: 'slow', text: 'rm -rf build; make', cwd: repo.root, folder });
  await run('rm a');
  await guard.afterCommand('slow');
  expect(heard.losses).toMatchObject([{ command: 'rm a' }]);
  repo.write({ a: 'work' });
  expect(await run('rm a')).toEqual(['a']);
});

test('a change with no line to look for has vanished only if the file is reverted', async () => {
  const repo = makeRepository({ shorter: 'one\ntwo\nthree\n', binary: '\0one', b: '' });
  repo.write({ shorter: 'one\ntwo\n', binary: '\0two' });
  const { run } = watch(repo);
  expect(await run('echo one > shorter && echo >> binary && rm b')).toEqual([]);
  expect(await run('git checkout -q .')).toEqual(['binary', 'shorter']);
});

test('a loss is open until its files are back, and stays closed when they are edited further', async () => {
  const repo = makeRepository();
  const { run, save, folder } = watch(repo);
  repo.write({ a: 'work', b: 'more work' });
  await run('rm a b');
  repo.write({ a: 'work' });
  expect(await reviewLosses([folder])).toMatchObject([{ isBack: false }]);
  repo.write({ b: 'more work' });
  expect(await reviewLosses([folder])).toMatchObject([{ isBack: true }]);
  await save();
  repo.write({ b: 'later work' });
  expect(await reviewLosses([folder])).toMatchObject([{ isBack: true }]);
});
