import { existsSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { pruneSessions } from '../../src/retention/prune.ts';
import { findSavedSession } from '../../src/store/sessions.ts';
import { contentPath } from '../../src/worktree/contents.ts';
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
