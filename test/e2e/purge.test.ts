import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { backUp } from '../../src/transcripts/backup.ts';
import { madeUpSession, openDesk, readJson } from '../rig/index.ts';

/** A backed-up session whose transcript Claude Code has swept, with or without its project's folder. */
async function sweptSession(desk, cwd, { keepsProjectDir = false } = {}) {
  mkdirSync(cwd, { recursive: true });
  const { talk, append, folder, path } = madeUpSession({ home: desk.home, cwd });
  append(talk.user('a secret'), talk.reply('noted'));
  await backUp(folder, path);
  rmSync(keepsProjectDir ? path : dirname(path), { recursive: true });
  return { path, isMarked: () => readJson(folder.manifest).purgedAt !== undefined };
}

it('marks the swept sessions of a purged project and of its subfolders, and no others', async () => {
  const desk = await openDesk();
  const own = await sweptSession(desk, desk.project, { keepsProjectDir: true });
  const below = await sweptSession(desk, join(desk.project, 'sub'));
  const other = await sweptSession(desk, `${desk.project}-2`);
  const marks = () => [own, below, other].map(({ isMarked }) => isMarked());

  await desk.safe('purge', '.', '-y', '--dry-run');
  await desk.run(['claude-safe', 'purge', '.'], { input: 'n\n' });
  expect(marks()).toEqual([false, false, false]);
  await desk.run(['claude-safe', 'project', 'purge', '.'], { input: 'y\n' });
  expect(marks()).toEqual([true, true, false]);
  await desk.print(['-c', 'go on']);
  expect(existsSync(own.path)).toBe(false);

  // Of this project Claude Code has nothing left, so it asks no question.
  expect((await desk.safe('purge', '../project-2')).stderr).toMatch(/1 session.*purge \S+project-2 --yes/);
  expect(other.isMarked()).toBe(false);
  await desk.safe('purge', '../project-2', '--yes');
  expect(other.isMarked()).toBe(true);
});

it("does not mark another account's sessions when all projects are purged", async () => {
  const desk = await openDesk();
  const own = await sweptSession(desk, desk.project);
  const env = { CLAUDE_CONFIG_DIR: join(desk.home, '.claude-work') };
  await desk.print('remembers the backup folder');
  await desk.run(['claude-safe', '-p', 'at work'], { env });
  expect((await desk.run(['claude-safe', 'purge', '--all', '-y'], { env })).stderr).toContain('1 purged session');
  expect(own.isMarked()).toBe(false);
  await desk.run(['claude-safe', 'purge', '--all'], { input: 'y\n' });
  expect(own.isMarked()).toBe(true);
});
