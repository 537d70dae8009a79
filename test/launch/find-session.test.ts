import { rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { findBackedUpSession, findSession, sessionToChange, sessionToRestore } from '../../src/launch/find-session.ts';
import { defaultSettings } from '../../src/settings/load.ts';
import { madeUpSession, scratchDir } from '../rig/index.ts';
import { openUnderUs, savedSession } from '../transcripts/saved-session.ts';
import { makeRepository } from '../worktree/repository.ts';

const typedIn = (cwd) => ({ cwd, settings: async () => defaultSettings() });

it('finds a session by the start of its id, and names the candidates when that is not enough', async () => {
  const saved = await savedSession({ id: 'abc10000-0000-4000-8000-000000000000' });
  const plain = madeUpSession({ id: 'abc20000-0000-4000-8000-000000000000' });
  plain.append(plain.talk.user('never ran under us'));
  const here = typedIn(scratchDir());
  expect(await findSession('ABC1', here)).toMatchObject({ id: saved.id, transcriptPath: saved.path });
  await expect(findBackedUpSession('abc2', here)).rejects.toMatchObject({ code: 'NOT_BACKED_UP' });
  await expect(findSession('abc', here)).rejects.toMatchObject({
    code: 'AMBIGUOUS_SESSION',
    hint: expect.stringMatching(/abc1.*"one".*abc2.*"never ran under us"/s),
  });
  await expect(findSession('fff', here)).rejects.toMatchObject({ code: 'UNKNOWN_SESSION' });
  await expect(findSession(undefined, here)).rejects.toMatchObject({ code: 'NO_SESSION' });
});

it("shows another worktree's session only if this one has none, and never changes it unnamed", async () => {
  const { root, sh } = makeRepository();
  const tree = join(scratchDir(), 'tree');
  sh(`git worktree add -q ${tree}`);
  const there = await savedSession({ cwd: tree });
  expect((await findSession(undefined, typedIn(root))).id).toBe(there.id);
  await expect(sessionToChange(undefined, typedIn(root))).rejects.toThrow('No session has run in this worktree');
  const own = await savedSession({ cwd: root });
  utimesSync(own.path, 0, 0);
  expect((await findSession(undefined, typedIn(root))).id).toBe(own.id);
});

it('changes the one session that runs here, and refuses to choose between two', async () => {
  const [older, latest] = [await savedSession(), await savedSession()];
  utimesSync(older.path, 0, 0);
  const chosen = () => sessionToChange(undefined, typedIn(older.cwd));
  expect(await chosen()).toBe(latest.id);
  await openUnderUs(older);
  expect(await chosen()).toBe(older.id);
  await openUnderUs(latest);
  await expect(chosen()).rejects.toThrow('2 sessions are running here');
});

it('restores the session that has lost something before a later one that is whole', async () => {
  const [lost, latest] = [await savedSession(), await savedSession()];
  rmSync(lost.path);
  expect(await sessionToRestore(typedIn(lost.cwd), {})).toBe(lost.id);
  expect(await sessionToRestore(typedIn(lost.cwd), { onlyContinued: true })).toBe(latest.id);
});
