import { spawn } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { filesUnder, kill, openDesk, readJson, until } from '../rig/index.ts';

const start = (desk, command) => desk.json('tasks', 'run', '--description', 'a test', command);
const commandsOf = (desk) => desk.processes().map(({ command }) => command);
const recordOf = (desk, id) => join(desk.state, 'tasks', `${id}.json`);
const printed = (desk, id, text) =>
  until(text, async () => (await desk.safe('tasks', 'output', id)).stdout.includes(text));

it('runs words as they are, and waits with the exit code', async () => {
  const desk = await openDesk();
  const { stdout: id } = await desk.safe(
    'tasks',
    'run',
    '--',
    'sh',
    '-c',
    'printf "[%s]" "$@"; exit 7',
    'sh',
    '$HOME; x',
    '007',
    '--json',
  );
  expect(await desk.safe('tasks', 'wait', id)).toMatchObject({ exitCode: 7, stdout: `${id}: failed, exit code 7` });
  expect((await desk.safe('tasks', 'output', id)).stdout).toBe('[$HOME; x][007][--json]');
  expect(await desk.json('tasks')).toMatchObject([
    { id, status: 'failed', exitCode: 7, cwd: desk.project, sessionId: null },
  ]);
  await until('the keeper to end', () => desk.processes().length === 0);
  await desk.json('tasks', 'rm', id);
  expect([readdirSync(join(desk.state, 'tasks')), readdirSync(join(desk.state, 'task-logs'))]).toEqual([[], []]);
});

it('follows output to the end, and prints a tail', async () => {
  const desk = await openDesk();
  const { id } = await start(desk, 'seq 3; until [ -e go ]; do sleep 0.05; done; echo last');
  await printed(desk, id, '3');
  const following = desk.safe('tasks', 'output', id, '--tail', '1', '--follow');
  following.stdout.once('data', () => desk.write(join(desk.project, 'go'), ''));
  expect((await following).stdout).toBe('3\nlast');
});

it('stops every kind of descendant, one that ignores TERM included', async () => {
  const desk = await openDesk();
  const { id } = await start(
    desk,
    `(setsid sleep 701 &); (env -i DESK="$DESK" setsid sleep 702 &); (setsid sleep 703 >/dev/null 2>&1 &); trap '' TERM; sleep 704 & sleep 705`,
  );
  await until('all five', () => commandsOf(desk).filter((command) => /^sleep 70\d$/.test(command)).length === 5);
  expect((await desk.safe('tasks', 'rm', id)).stderr).toContain('Stop it first');
  expect((await desk.safe('tasks', 'wait', id, '--timeout', '0')).exitCode).toBe(124);
  expect(await desk.json('tasks', 'stop', '--all')).toMatchObject([{ id, status: 'stopped', survivors: [] }]);
  await until('nothing to be left', () => desk.processes().length === 0);
});

it("stops only this project's tasks with --all, and says that others run", async () => {
  const desk = await openDesk();
  const here = await start(desk, 'sleep 706');
  await desk.run(['claude-safe', 'tasks', 'run', 'sleep 707'], { cwd: desk.tmp });
  const { stdout, stderr } = await desk.safe('tasks', 'stop', '--all', '--json');
  expect(JSON.parse(stdout)).toMatchObject([{ id: here.id, status: 'stopped' }]);
  expect(stderr).toContain('1 command is still running in other projects. --all-projects');
  expect(await desk.json('tasks', 'stop', '--all-projects')).toMatchObject([
    { command: 'sleep 707', wasRunning: true },
  ]);
});

it('stops a stubborn command where there is no ps', async () => {
  const desk = await openDesk();
  const { id } = await start(desk, "trap '' TERM; echo ready; sleep 709");
  await printed(desk, id, 'ready');
  const stopped = await desk.run(['claude-safe', 'tasks', 'stop', id], { env: { PATH: desk.bin } });
  expect(stopped).toMatchObject({ exitCode: 0, stdout: `${id}: stopped` });
  expect(commandsOf(desk)).not.toContain('sleep 709');
});

it('lets a daemon that a finished command left go on writing, until it is stopped', async () => {
  const desk = await openDesk();
  const { id } = await start(desk, '(until [ -e go ]; do sleep 0.05; done; echo later; sleep 706) &');
  expect((await desk.safe('tasks', 'wait', id)).exitCode).toBe(0);
  desk.write(join(desk.project, 'go'), '');
  await printed(desk, id, 'later');
  expect(await desk.json('tasks', 'stop', id)).toMatchObject([{ status: 'completed', wasRunning: false }]);
  await until('nothing to be left', () => desk.processes().length === 0);
});

it('tells the truth when a keeper is killed, and never signals a reused pid', async () => {
  const desk = await openDesk();
  const { id } = await start(desk, 'exec sleep 707');
  const record = await until('the process', () => readJson(recordOf(desk, id)).process && readJson(recordOf(desk, id)));
  kill(record.watcher.pid);
  expect(await desk.json('tasks')).toMatchObject([{ status: 'running' }]);
  kill(record.process.pid);
  await until('the loss', async () => (await desk.json('tasks'))[0].status === 'lost');

  const bystander = spawn('sleep', ['708'], { detached: true, env: desk.env, stdio: 'ignore' });
  onTestFinished(() => bystander.kill());
  desk.write(recordOf(desk, id), {
    ...record,
    process: { ...record.process, pid: bystander.pid },
    watcher: { ...record.watcher, pid: bystander.pid },
  });
  expect(await desk.json('tasks', 'stop', id)).toMatchObject([{ status: 'lost' }]);
  expect(commandsOf(desk)).toContain('sleep 708');
});

it('caps a flood, keeping its start and its end', async () => {
  const desk = await openDesk({ config: { taskLogMaxMegabytes: 0.1 } });
  const { id, logDir } = await start(desk, 'echo START; yes | head -c 20000000; echo END');
  await desk.safe('tasks', 'wait', id);
  expect(filesUnder(logDir).reduce((sum, file) => sum + statSync(file).size, 0)).toBeLessThanOrEqual(100_000);
  const { stdout } = await desk.safe('tasks', 'output', id);
  const [note, dropped] = /\n\[claude-safe: (\d+) bytes of output were dropped here\]\n/.exec(stdout);
  expect([stdout.slice(0, 5), stdout.slice(-3)]).toEqual(['START', 'END']);
  expect(stdout.length + 1 - note.length + Number(dropped)).toBe(20_000_010);
});

it('keeps escape codes off the terminal, and a damaged record from hiding others', async () => {
  const desk = await openDesk();
  const { id } = await start(desk, `printf '\\033]0;title\\007\\033[2J\\377\\000plain' # \x1b[31m\nexit 0`);
  await desk.safe('tasks', 'wait', id);
  desk.write(recordOf(desk, 'broken'), '{"formatVersion":1,"id"');
  desk.write(recordOf(desk, 'future'), { formatVersion: 99 });
  const listed = await desk.safe('tasks', 'list');
  expect(listed.stdout.split('\n')).toEqual([expect.stringMatching(/^ID/), expect.stringContaining(id)]);
  expect(listed.stdout).not.toContain('\x1b');
  expect(listed.stderr).toMatch(/broken.json is damaged.*future.json has format 99/s);
  expect(await desk.safe('tasks', 'output', 'nope')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining(`The known ids are: ${id}`),
  });

  const terminal = desk.terminal();
  await terminal.start(['claude-safe', 'tasks', 'output', id]);
  await terminal.exited();
  expect(terminal.screen()).toMatch(new RegExp(`output ${id}.*\ufffdplain`, 's'));
});
