// What each form of `claude-safe prune` may remove.
import { existsSync, rmSync } from 'node:fs';
import { expect, it, onTestFinished, vi } from 'vitest';
import { command } from '../../src/cli/commands/prune.ts';
import { updateManifest } from '../../src/store/manifest.ts';
import { openUnderUs, savedSession } from '../transcripts/saved-session.ts';

vi.mock('../../src/cli/output.ts');

async function prune(args) {
  onTestFinished(() => {
    process.exitCode = undefined;
  });
  await command({}).handler({ json: true, ...args });
  return process.exitCode;
}

it.each([
  [{}, ['spare', 'last', 'purged']],
  [{ olderThan: '1 day' }, ['last', 'purged']],
  [{ olderThan: '5000w', force: true }, ['spare', 'last', 'purged']],
  [{ olderThan: '1d', force: true, dryRun: true }, ['spare', 'last', 'purged']],
  [{ olderThan: '1d', force: true }, []],
  [{ purged: true }, ['spare', 'last']],
  [{ session: 'last' }, ['spare', 'purged']],
])('with %j leaves %j', async (args, left) => {
  const sessions = [];
  for (const id of ['spare', 'last', 'purged']) sessions.push(await savedSession({ id }));
  for (const { path } of sessions.slice(1)) rmSync(path);
  await updateManifest(sessions[2].folder, (manifest) => void Object.assign(manifest, { purgedAt: 'then' }));
  expect(await prune(args)).toBe(0);
  expect(sessions.filter(({ folder }) => existsSync(folder.path)).map(({ id }) => id)).toEqual(left);
});

it('does not take an age for a session, and fails if the session is live', async () => {
  const session = await savedSession({ id: '7d1c0000-0000-4000-8000-000000000000' });
  for (const age of ['7d', '7'])
    await expect(prune({ session: age })).rejects.toMatchObject({ hint: expect.stringContaining(`than ${age}`) });
  await openUnderUs(session);
  expect([await prune({ session: '7d1c' }), existsSync(session.folder.manifest)]).toEqual([1, true]);
});
