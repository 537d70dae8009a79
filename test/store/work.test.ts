import { expect, it } from 'vitest';
import { updateManifest } from '../../src/store/manifest.ts';
import { sessionFolder } from '../../src/store/session-folder.ts';
import { listSavedSessions } from '../../src/store/sessions.ts';
import { latestPartOf, workUpTo } from '../../src/store/work.ts';
import { scratchDir } from '../rig/index.ts';

async function linked(manifests) {
  const dir = scratchDir();
  for (const [id, links] of Object.entries(manifests))
    await updateManifest(sessionFolder(dir, id), (manifest) => void Object.assign(manifest, links));
  return { dir, folder: (id) => sessionFolder(dir, id) };
}

const idsOf = ({ parts }) => parts.map(({ sessionId }) => sessionId).join('');

it('follows moves, then the clears of the agent, then those of the user', async () => {
  const { dir, folder } = await linked({
    a: {},
    b: { clearedFrom: 'a' },
    c: { clearedFrom: 'b', clearedByAgent: true, movedTo: 'd' },
    d: { movedFrom: 'c' },
  });
  expect(idsOf(await workUpTo(folder('d'), 'moves'))).toBe('cd');
  expect(idsOf(await workUpTo(folder('d'), 'work'))).toBe('bcd');
  expect(idsOf(await workUpTo(folder('d'), 'all'))).toBe('abcd');
  const all = await listSavedSessions(dir);
  const latest = async (id, links) => (await latestPartOf(folder(id), links, all)).sessionId;
  expect([await latest('b', 'moves'), await latest('b', 'work'), await latest('a', 'work')]).toEqual(['b', 'd', 'a']);
});

it('stops at a circle, at a pruned session and at a link that is no id', async () => {
  const { folder } = await linked({
    a: { movedFrom: 'b', movedTo: 'b' },
    b: { movedFrom: 'a', movedTo: 'a' },
    c: { movedFrom: 'pruned', movedTo: '../a' },
  });
  expect(idsOf(await workUpTo(folder('a')))).toBe('ba');
  expect((await latestPartOf(folder('a'), 'moves')).sessionId).toBe('b');
  expect(idsOf(await workUpTo(folder('c')))).toBe('c');
  expect((await latestPartOf(folder('c'), 'moves')).sessionId).toBe('c');
});
