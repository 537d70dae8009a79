// Sessions of real Claude Code that outlive their machine.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bash, inOrder, openDesk, say, until } from '../rig/index.ts';
import { machine, newReplica } from './rig.ts';

const TRANSCRIPT = 'transcript/main-1.jsonl';

async function clone(desk, origin) {
  const git = (...args) => desk.run(['git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args]);
  if (origin) return git('clone', origin, '.');
  desk.write(join(desk.project, 'tracked.txt'), 'committed\n');
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Start']]) await git(...args);
}

test('a -p run whose home is deleted as it exits goes on elsewhere, with its last reply and its files', async () => {
  const replica = await newReplica();
  const { url, recipient } = replica.config;
  const job = await openDesk({ env: { CLAUDE_SAFE_REPLICA: url, CLAUDE_SAFE_REPLICA_RECIPIENT: recipient } });
  const laptop = await openDesk({ env: replica.env });
  await clone(job);
  await clone(laptop, job.project);
  const work = bash('echo changed > tracked.txt; echo new > new.txt');
  const ran = await job.print(['do the work', '--output-format', 'json'], work, say('The very last reply.'));
  for (const dir of [job.home, job.project]) rmSync(dir, { recursive: true });
  const id = JSON.parse(ran.stdout).session_id;
  expect([ran.exitCode, ran.stderr, job.processes()]).toEqual([0, '', []]);

  const resumed = await laptop.print(['--resume', id.slice(0, 8), 'go on'], say('Going on at the laptop.'));
  expect([resumed.exitCode, resumed.stdout]).toEqual([0, 'Going on at the laptop.']);
  expect(laptop.model.turns[0].all).toContain('The very last reply.');
  expect(await laptop.json('status')).toMatchObject({
    sessionId: id,
    cwd: laptop.project,
    replica: { state: 'current' },
  });
  const [, command] =
    /Session \w+ came from the replica.* 2 uncommitted files.*: claude-safe (files restore \w+)$/m.exec(resumed.stderr);
  expect(laptop.model.turns[0].all).toContain(command);
  await laptop.json(...command.split(' '));
  expect(['tracked.txt', 'new.txt'].map((name) => readFileSync(join(laptop.project, name), 'utf8'))).toEqual([
    'changed\n',
    'new\n',
  ]);
});

test('a session that was left open at one machine catches up with the work done at another', async () => {
  const replica = await newReplica();
  const desktop = await openDesk({ env: replica.env, script: inOrder(say('Said at the desktop.')) });
  const laptop = await openDesk({ env: replica.env });
  const leftOpen = await desktop.launch();
  await leftOpen.enter('begin');
  const { sessionId: id } = await desktop.liveRun();
  const reader = machine(replica, { id });
  const isInReplica = async (text) =>
    replica.names().some((name) => name.endsWith('.age')) &&
    (await reader.pull()) &&
    reader.contents()[TRANSCRIPT] &&
    reader.saved().includes(text);
  await until('the reply in the replica', () => isInReplica('Said at the desktop.'));
  expect((await laptop.print(['--resume', id, 'go on'], say('Said at the laptop.'))).stdout).toBe(
    'Said at the laptop.',
  );
  await leftOpen.quit();
  expect(leftOpen.text()).toContain('was continued on another machine');

  desktop.model.script = inOrder();
  const again = await desktop.launch('--resume', id);
  await again.see('Said at the laptop.');
  await again.see('from the replica');
  await again.enter('/compact');
  await until('the compaction in the replica', () => isInReplica('compact_boundary'));
  await again.quit();
  expect(again.text()).not.toMatch(/another (branch|machine)|lost messages|still lacks/);
  expect(await desktop.json('replica', 'list')).toHaveLength(1);
});

test('a run goes on without its store, the next catches up, and one without history sends nothing', async () => {
  const replica = await newReplica();
  const desk = await openDesk({ env: replica.env });
  const offline = { CLAUDE_SAFE_REPLICA: `${replica.url}/unmounted` };
  desk.model.script = inOrder(say('Said offline.'));
  const first = await desk.run(['claude-safe', '-p', 'hello'], { env: offline });
  expect([first.exitCode, first.stdout]).toEqual([0, 'Said offline.']);
  expect(first.stderr).toMatch(/is not there/);
  expect(first.stderr.match(/The replica still lacks [\d.]+ kB of session/g)).toHaveLength(1);

  desk.write(join(replica.dir, 'unmounted/.keep'), '');
  await desk.run(['claude-safe', '-p', 'a secret', '--no-session-persistence'], { env: offline });
  expect(replica.names()).toEqual(['.keep']);
  expect((await desk.run(['claude-safe', '-p', 'hello again'], { env: offline })).stderr).toBe('');
  const { stdout } = await desk.run(['claude-safe', 'replica', 'status', '--json'], { env: offline });
  expect(JSON.parse(stdout)).toMatchObject({ behindBytes: 0, sessions: [{ state: 'current' }, { state: 'current' }] });
});
