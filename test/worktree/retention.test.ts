import { existsSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { pruneSessions } from '../../src/retention/prune.ts';
import { findSavedSession } from '../../src/store/sessions.ts';
import { contentPath } from '../../src/worktree/contents.ts';
import { holdsLastCopyOfFiles } from '../../src/worktree/last-copy.ts';
import { listRecordFiles } from '../../src/worktree/records.ts';
import { verifySavedFiles } from '../../src/worktree/verify.ts';
import { readText } from '../rig/index.ts';
import { makeRepository, watch } from './repository.ts';

test('prune keeps the last copy of an uncommitted file, and removes the states once git has their files', async () => {
  const repo = makeRepository();
  const { run, folder } = watch(repo);
  const prune = async () =>
    pruneSessions(await findSavedSession(folder.backupDir, folder.sessionId), {
      isDryRun: false,
      takesLastCopy: false,
    });
  repo.write({ lost: 'work', stays: 'here' });
  await run('rm lost');
  expect((await prune()).kept).toMatchObject([{ reason: 'it holds the last copy of an uncommitted file' }]);
  repo.write({ lost: 'work' });
  repo.sh('git add lost && git commit -qm found && rm lost');
  expect((await prune()).kept).toEqual([]);
  expect(existsSync(folder.path)).toBe(false);
});

test.each([
  ['a draft that was worked on further', 'echo final > a', false],
  ['a draft whose later version was committed', 'echo final > a && git commit -qam final', false],
  ['an edit that was reverted unseen', 'git checkout -q a', true],
  ['a file that was deleted unseen', 'rm a', true],
  ['a worktree that is gone', 'rm -rf "$PWD"', true],
])('for %s, after `%s`, whether ours is the last copy is %s', async (_, command, isLast) => {
  const repo = makeRepository({ a: 'committed' });
  repo.write({ a: 'draft' });
  const { save, folder } = watch(repo);
  await save();
  repo.sh(command);
  expect(await holdsLastCopyOfFiles(folder)).toBe(isLast);
});

test('what a command made vanish is no draft, though the file has been written anew', async () => {
  const repo = makeRepository({ a: 'committed' });
  repo.write({ a: 'work' });
  const { run, folder } = watch(repo);
  await run('git checkout -q a');
  repo.write({ a: 'something else' });
  expect(await holdsLastCopyOfFiles(folder)).toBe(true);
});

test('verify names a damaged content and a damaged record', async () => {
  const repo = makeRepository();
  repo.write({ a: 'one', b: 'two' });
  const { save, folder } = watch(repo);
  const { files } = await save();
  expect(await verifySavedFiles(folder)).toEqual({ files: 2, bytes: 6, problems: [] });
  writeFileSync(contentPath(folder, files[1].sha256), 'TWO');
  const [{ path }] = await listRecordFiles(folder, 'states');
  writeFileSync(path, readText(path).replace('"a"', '"c"'));
  expect((await verifySavedFiles(folder)).problems).toEqual([
    `${path} does not match its saved hash.`,
    expect.stringMatching(/does not match its saved hash\. It is a saved version of b\.$/),
  ]);
});
