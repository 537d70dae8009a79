import { existsSync, readdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { bash, CURRENT, call, inOrder, OLDEST, openDesk, readText, say, subagent, textsUnder } from '../rig/index.ts';
import { GIT_IDENTITY, makeRepository } from '../worktree/repository.ts';

async function deskInGit(options = {}) {
  const desk = await openDesk({ env: GIT_IDENTITY, ...options });
  const repo = makeRepository({ 'app.js': 'committed\n', 'src/lib.js': 'committed\n' }, desk.project);
  repo.write({ 'app.js': 'my edit\n', 'notes.txt': 'my notes\n' });
  return { desk, repo };
}

const occurrences = (text, part) => text.split(part).length - 1;

it.each([CURRENT, OLDEST])('on %s, what a command destroys is told once and can be brought back', async (version) => {
  const { desk, repo } = await deskInGit({ version });
  const { stderr } = await desk.print(
    'clean up',
    bash('git reset --hard && git clean -fd'),
    bash('echo agent > made.txt'),
    bash('rm made.txt; exit 3'),
    bash('echo stashed > app.js'),
    bash('git stash'),
    say('Done.'),
  );
  const { all } = desk.model.turns.at(-1);
  const [first, second] = (await desk.json('files', 'list')).filter(({ lost }) => lost.length > 0);
  expect(first).toMatchObject({
    reason: 'before: git reset --hard && git clean -fd',
    branch: 'main',
    paths: ['app.js', 'notes.txt'],
  });
  expect(second.lost).toEqual(['made.txt']);
  for (const told of [stderr, all]) {
    expect(occurrences(told, 'removed uncommitted changes')).toBe(2);
    expect(told).toContain(`claude-safe files restore ${first.id}`);
  }
  expect((await desk.safe('show')).stdout).toContain(`claude-safe files restore ${first.id}`);

  repo.sh('git commit -q --allow-empty -m later');
  expect((await desk.safe('files', 'restore', first.id)).stdout).toMatch(/Restored 2 files.*HEAD has moved.*To undo/s);
  expect([repo.read('app.js'), repo.read('notes.txt')]).toEqual(['my edit\n', 'my notes\n']);
});

it("a subagent's command is covered in its own worktree, and a turn's ends are saved", async () => {
  const { desk } = await deskInGit();
  const isSubagent = (turn) => JSON.stringify(turn.body.messages[0]).includes('SUBAGENT JOB');
  const job = inOrder(bash('echo work > sub.txt'), bash('git clean -fd'), say('Cleaned.'));
  const main = inOrder(
    (turn) => subagent(turn, 'clean', 'SUBAGENT JOB', { isolation: 'worktree', run_in_background: false }),
    bash('echo later > later.txt'),
  );
  desk.model.script = (turn) => (isSubagent(turn) ? job : main)(turn);
  await desk.safe('-p', 'delegate');
  const states = await desk.json('files', 'list');
  expect(states[0]).toMatchObject({ reason: 'start of a turn', paths: ['app.js', 'notes.txt'] });
  expect(states.find(({ lost }) => lost.length > 0)).toMatchObject({
    lost: ['sub.txt'],
    root: expect.stringContaining('worktrees'),
  });
  expect(states.findLast(({ root }) => root === desk.project)).toMatchObject({
    reason: 'end of a turn',
    paths: expect.arrayContaining(['later.txt']),
  });
});

it('no file is saved when that is turned off, or when the session asks for no history', async () => {
  const { desk, repo } = await deskInGit();
  for (const flag of ['--no-save-files', '--no-session-persistence']) {
    repo.write({ 'notes.txt': 'my notes\n' });
    await desk.print([flag, 'clean up'], bash('rm notes.txt'));
    expect(existsSync(join(desk.project, 'notes.txt'))).toBe(false);
    expect(desk.model.turns.at(-1).all).not.toContain('removed uncommitted changes');
  }
  expect([...textsUnder(desk.home), ...textsUnder(desk.tmp)]).not.toContain('my notes\n');
});

it('after ~/.claude is deleted, a launch offers the sessions, and they come back with the memory', async () => {
  const desk = await openDesk({ settings: { permissions: { allow: ['Write'] } } });
  let note = '';
  await desk.print('REMEMBER-ME', ({ system }) => {
    note = join(/\/[^\s`]+\/memory\//.exec(system)[0], 'MEMORY.md');
    return call('Write', { file_path: note, content: 'Use tabs.' });
  });
  const { sessionId, files } = await desk.json('status');
  expect(files.inGit).toBe(false);
  rmSync(join(desk.home, '.claude'), { recursive: true });

  expect((await desk.print('a new start')).stderr).toContain('claude-safe restore --all');
  expect(readdirSync(dirname(note))).toEqual([]);
  expect((await desk.safe('restore', '--all')).stdout).toMatch(/Restored 1 session.*1 file of the project's memory/s);
  expect(readText(note)).toBe('Use tabs.');

  rmSync(dirname(note), { recursive: true });
  expect((await desk.print(['--resume', sessionId, 'go on'])).stderr).not.toContain('restore --all');
  for (const text of ['REMEMBER-ME', 'Use tabs.']) expect(desk.model.turns.at(-1).all).toContain(text);
  expect(readText(note)).toBe('Use tabs.');
});
