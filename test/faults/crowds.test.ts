import { join } from 'node:path';
import { expect, it } from 'vitest';
import { openDesk, readText, say, until } from '../rig/index.ts';

it('keeps ten sessions at once apart in one backup folder, and one session opened twice whole', async () => {
  const desk = await openDesk();
  const arrived = new Set();
  const meet =
    (count) =>
    async ({ all }) => {
      arrived.add(Math.max(...all.match(/(?<=terminal-)\d+/g)));
      await until('the others', () => arrived.size >= count);
      return say('ok');
    };
  desk.model.script = meet(10);
  const results = await Promise.all(Array.from({ length: 10 }, (_, n) => desk.safe('-p', `terminal-${n}`)));
  expect(results).toMatchObject(Array(10).fill({ stdout: 'ok', stderr: '' }));
  const sessions = await desk.json('sessions');
  expect(new Set(sessions.map(({ title }) => title)).size).toBe(10);

  desk.model.script = meet(12);
  await Promise.all([10, 11].map((n) => desk.safe('-p', '--resume', sessions[0].sessionId, `terminal-${n}`)));
  for (const { sessionId, folder } of sessions) {
    expect(readText(join(folder, 'transcript/main-1.jsonl'))).toBe(
      readText(desk.transcripts().find((path) => path.includes(sessionId))),
    );
  }
  expect((await desk.safe('verify', '--all')).exitCode).toBe(0);
});

it('records fifty tasks started at once, each in its own project', async () => {
  const desk = await openDesk();
  const other = desk.write(join(desk.root, 'other/file'), '').replace('/file', '');
  await Promise.all(
    Array.from({ length: 50 }, (_, n) =>
      desk.run(['claude-safe', 'tasks', 'run', '--', `exit ${n}`], { cwd: n < 40 ? desk.project : other }),
    ),
  );
  const ended = await until('all to end', async () => {
    const tasks = await desk.json('tasks', 'list', '--all');
    return tasks.every(({ status }) => status !== 'running') && tasks;
  });
  expect(ended.map(({ exitCode }) => exitCode).sort((a, b) => a - b)).toEqual([...Array(50).keys()]);
  expect(await desk.json('tasks', 'list')).toHaveLength(40);
  expect((await desk.run(['claude-safe', 'tasks', 'list', '--json'], { cwd: desk.root })).stdout).toBe('[]');
});
