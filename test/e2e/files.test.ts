import { existsSync, readdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import {
  bash,
  call,
  inOrder,
  onEachRelease,
  openDesk,
  readText,
  say,
  subagent,
  textsUnder,
  until,
} from '../rig/index.ts';
import { GIT_IDENTITY, makeRepository } from '../worktree/repository.ts';

async function deskInGit(options = {}) {
  const desk = await openDesk({ env: GIT_IDENTITY, ...options });
  const repo = makeRepository({ 'app.js': 'committed\n', 'src/lib.js': 'committed\n' }, desk.project);
  repo.write({ 'app.js': 'my edit\n', 'notes.txt': 'my notes\n' });
  return { desk, repo };
}

const occurrences = (text, part) => text.split(part).length - 1;

onEachRelease('on %s', (version) => {
  it('what a command destroys is told once and can be brought back', async () => {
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
    expect((await desk.safe('files', 'restore', first.id)).stdout).toMatch(
      /Restored 2 files.*HEAD has moved.*To undo/s,
    );
    expect([repo.read('app.js'), repo.read('notes.txt')]).toEqual(['my edit\n', 'my notes\n']);
  });

  it('a loss is told although Esc stopped its command, and a compaction saves later edits', async () => {
    const { desk, repo } = await deskInGit({ version });
    desk.model.script = inOrder(bash('rm notes.txt; touch ../removed; sleep 600'));
    const terminal = await desk.launch();
    await terminal.enter('clean up');
    await until('the removal', () => existsSync(join(desk.root, 'removed')));
    terminal.keys('\x1b');
    await terminal.see('Interrupted');
    const statesWith = (matches) =>
      until(`a state where ${matches}`, async () => (await desk.json('files')).find(matches));
    const { id } = await statesWith(({ lost }) => lost.length > 0);
    await terminal.clearInput();
    await terminal.enter('go on');
    await terminal.see(`claude-safe files restore ${id} notes.txt`);
    const { all } = await desk.model.turn(({ last }) => last.includes('go on'));
    expect(occurrences(all, `claude-safe files restore ${id}`)).toBe(1);

    await terminal.see('Nothing more.');
    await terminal.idle();
    // The save at the end of the turn may still be under way, so either it or the compaction's holds this file.
    repo.write({ 'typed.txt': 'between turns' });
    await terminal.enter('/compact');
    await statesWith(({ paths }) => paths.includes('typed.txt'));
  });
});

it('a git that never answers holds up neither an ordinary command nor the exit', async () => {
  const { desk } = await deskInGit();
  // Only we pass --work-tree, so Claude Code's own git works.
  const git = '#!/bin/sh\ncase "$*" in *--work-tree*porcelain=v2*) exec sleep 600;; esac\nexec /usr/bin/git "$@"\n';
  desk.write(join(desk.bin, 'git'), git, 0o755);
  const { stdout, stderr } = await desk.print('work', bash('echo hello'), say('Done.'));
  expect(stdout).toBe('Done.');
  expect(stderr).toContain('was not saved in time');
  expect(stderr).not.toContain('git took too long');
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
