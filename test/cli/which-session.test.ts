// Which session a command means when none is named, and which ones a restore moves.
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { backUp } from '../../src/transcripts/backup.ts';
import { fakeClaude, madeUpSession, openDesk, readJson, until } from '../rig/index.ts';

async function addSession(desk, cwd, title = 'hello') {
  mkdirSync(cwd, { recursive: true });
  const session = madeUpSession({ home: desk.home, cwd });
  session.append(session.talk.user(title), session.talk.reply('done'));
  await backUp(session.folder, session.path, { snapshot: 'manual' });
  return { ...session, ranIn: () => readJson(session.folder.manifest).cwd };
}

const typeIn = (desk, cwd, ...args) => desk.run(['claude-safe', ...args], { cwd });

it("ends only this folder's session, and refuses where it would have to guess", async () => {
  const desk = await openDesk();
  const [main, side, unused] = [desk.project, join(desk.root, 'side'), join(desk.root, 'unused')];
  mkdirSync(join(main, '.git'));
  for (const worktree of [side, unused]) desk.write(join(worktree, '.git'), `gitdir: ${main}/.git/worktrees/x`);
  const lasting = fakeClaude(desk, 'setInterval(() => {}, 1000);');
  const start = async (cwd, title) => {
    const { id } = await addSession(desk, cwd, title);
    void typeIn(desk, cwd, lasting, '--session-id', id);
    await desk.liveRun(({ sessionId }) => sessionId === id);
    return id;
  };
  const own = await start(main, 'Fix the login');
  const others = await Promise.all([start(side, 'Write the docs'), start(side, 'Tune the cache')]);
  const live = async () =>
    (await desk.json('sessions')).flatMap(({ live, sessionId }) => (live ? sessionId : [])).sort();

  expect((await desk.json('status')).sessionId).toBe(own);
  expect((await desk.json('show')).sessionId).toBe(own);
  for (const [cwd, ...command] of [
    [side, 'quit'],
    [side, 'compact'],
    [side, 'checkpoint', '--task', 't', '--next', 'Edit a.ts'],
    [unused, 'quit'],
    [unused, 'restore', '--snapshot', '1'],
  ]) {
    const { exitCode, stderr } = await typeIn(desk, cwd, ...command);
    expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/Write the docs.*\/side/)]);
  }
  expect((await desk.safe('quit')).stdout).toMatch(new RegExp(`Ended .*${own}.*"Fix the login".*${main}`));
  expect((await desk.safe('quit')).exitCode).toBe(1);
  expect(await live()).toEqual(others.sort());
});

it('ends a session that keeps no history, and keeps its checkpoint out of the backups', async () => {
  const desk = await openDesk({ env: { CLAUDE_CODE_SKIP_PROMPT_HISTORY: '1' } });
  void desk.safe(fakeClaude(desk, 'setInterval(() => {}, 1000);'));
  await desk.liveRun();
  await desk.json('checkpoint', '--task', 't', '--next', 'Edit a.ts');
  await desk.json('quit');
  await until('it to end', () => desk.processes().length === 0);
  expect(existsSync(desk.backups)).toBe(false);
});

it('moves only the sessions of the folder that was named, and says how to undo it', async () => {
  const desk = await openDesk();
  const [old, sibling, deleted] = ['old', 'sibling', 'deleted'].map((name) => join(desk.root, name));
  const [moved, below, ...staying] = await Promise.all(
    [old, join(old, 'src'), sibling, deleted, desk.project].map((cwd) => addSession(desk, cwd)),
  );
  rmSync(deleted, { recursive: true });
  const refused = await desk.safe('restore', '--all', '--from', '..');
  expect([refused.exitCode, refused.stderr]).toEqual([1, expect.stringContaining(sibling)]);

  const renamed = join(desk.root, 'renamed');
  renameSync(old, renamed);
  const { stdout } = await typeIn(desk, renamed, 'restore', '--all', '--from', old);
  expect([moved, below].map(({ ranIn }) => ranIn())).toEqual([renamed, join(renamed, 'src')]);
  expect(staying.map(({ ranIn }) => ranIn())).toEqual(staying.map(({ cwd }) => cwd));
  await desk.run(['sh', '-ec', stdout.match(/claude-safe restore .*--move-to.*/g).join('\n')]);
  for (const { ranIn, cwd, path } of [moved, below]) expect([ranIn(), existsSync(path)]).toEqual([cwd, true]);
});

it('says how to move a session whose folder is missing, when it has left it there', async () => {
  const desk = await openDesk();
  const session = await addSession(desk, join(desk.root, 'disk/work'));
  for (const path of [session.cwd, session.path]) rmSync(path, { recursive: true });
  expect((await desk.safe('restore', session.id)).stdout).toContain(`restore ${session.id} --move-to .`);
});
