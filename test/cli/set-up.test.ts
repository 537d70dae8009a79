import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { CLAUDE_SAFE, CURRENT, madeUpSession, openDesk, readText } from '../rig/index.ts';

it('checks the set-up, with a cure for each problem', async () => {
  const desk = await openDesk();
  const findings = await desk.json('check');
  expect(findings.filter(({ state, name }) => state !== 'ok' && !name.endsWith('folder'))).toEqual([]);
  expect([desk.model.turns, desk.transcripts(), await desk.json('tasks', 'list', '--all')]).toEqual([[], [], []]);
  expect(findings.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['claude-safe', 'pty', 'backup folder', 'settings', 'keeper', 'hooks', 'module', 'tools']),
  );
  expect(findings.find(({ name }) => name === 'Claude Code').detail).toContain(CURRENT);

  desk.write(join(desk.home, '.claude/settings.json'), {
    disableAllHooks: true,
    taskOutputPersistence: { enable: true },
  });
  const { stdout, exitCode } = await desk.safe('check');
  expect(exitCode).toBe(1);
  expect(stdout).toMatch(/problem +settings +"enable" in .*\n +Did you mean "enabled"\?/);
  expect(stdout).toMatch(/warning +hooks +turned off by disableAllHooks/);
});

it.for(['bash', 'zsh', 'fish'])(
  'prints an alias that %s can use, whether or not we are on PATH',
  async (shell, { skip }) => {
    skip(!existsSync(`/usr/bin/${shell}`) && !existsSync(`/bin/${shell}`));
    const desk = await openDesk();
    const script = join(desk.root, 'script');
    for (const isOnPath of [true, false]) {
      if (!isOnPath) rmSync(join(desk.bin, 'claude-safe'));
      const { stdout: line } = await desk.run([CLAUDE_SAFE, 'alias', shell]);
      desk.write(script, `${shell === 'bash' ? 'shopt -s expand_aliases\n' : ''}${line}\nclaude --version\n`);
      expect((await desk.run([shell, script])).stdout).toContain('(claude-safe)');
    }
  },
);

it('commits a copy of the checkpoint alone, and keeps the checkpoint when the commit fails', async () => {
  const desk = await openDesk({ env: { GIT_AUTHOR_NAME: 't', GIT_COMMITTER_NAME: 't', EMAIL: 't@example.com' } });
  const { folder, append, talk } = madeUpSession({ home: desk.home, cwd: desk.project });
  append(talk.user('hello'));
  desk.write(join(desk.project, 'staged.txt'), 'mine');
  await desk.run(['sh', '-c', 'git init -q && git add staged.txt']);
  const save = (next, ...more) =>
    desk.safe(
      'checkpoint',
      '--task',
      '$(touch x) login',
      '--next-action',
      next,
      '--modified',
      'a.ts: the form',
      ...more,
    );

  expect((await save('Write a.test.ts', '--file', 'docs/NOW.md', '--commit')).exitCode).toBe(0);
  expect((await desk.run(['git', 'show', '--name-only', '--format=%s'])).stdout).toBe(
    'Checkpoint: $(touch x) login\n\ndocs/NOW.md',
  );
  expect((await desk.run(['git', 'status', '--short'])).stdout).toBe('A  staged.txt');

  desk.write(join(desk.project, '.git/hooks/pre-commit'), '#!/bin/sh\necho lint failed; exit 1\n', 0o755);
  expect(await save('Fix b.ts', '--file', 'docs/NOW.md', '--commit')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/is saved, but.*lint failed/),
  });
  expect(readText(folder.handoff)).toContain('**Next action:** Fix b.ts');
  expect((await save('Fix c.ts', '--file', 'staged.txt')).stderr).toContain('something other than a checkpoint');
  expect(readText(join(desk.project, 'staged.txt'))).toBe('mine');
  expect((await desk.safe('handoff')).stdout).toMatch(/Next action: Fix c\.ts.*a\.ts: the form/s);
  expect((await desk.safe('compact')).stderr).toContain('is not running under claude-safe');
});

it("keeps the user's notes in a copy of the checkpoint, however an editor saved it", async () => {
  const desk = await openDesk();
  const { append, talk } = madeUpSession({ home: desk.home, cwd: desk.project });
  append(talk.user('hello'));
  const path = join(desk.project, 'current-task.md');
  const save = (task, next) =>
    desk.json('checkpoint', '--task', task, '--next', next, '--decision', `for ${task}`, '--file');
  await save('one', 'Edit a.ts');
  desk.write(
    path,
    `\ufeff${readText(path)}- my own decision\n\n## Mine\n\nRemember the cache.\n`.replaceAll('\n', '\r\n'),
  );
  await save('two', 'Edit b.ts');
  await save('three', 'Edit c.ts');
  expect(readText(path)).toMatch(
    /Edit c\.ts.*- for three\r\n\r\n## Notes\r\n\r\n- my own decision\r\n\r\n## Mine\r\n\r\nRemember the cache\.\r\n$/s,
  );
  expect(readText(path)).not.toMatch(/[ab]\.ts|for (one|two)/);
});
