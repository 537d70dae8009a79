import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import { MESSAGE_LIMIT_BYTES } from '../../src/protocol/server.ts';
import { postTo } from '../../src/protocol/transport.ts';
import {
  background,
  bash,
  briefIn,
  CURRENT,
  canMount,
  FULL_CONTEXT,
  fakeClaude,
  inOrder,
  kill,
  OLDEST,
  onEachRelease,
  openDesk,
  PRIVATE_MOUNTS,
  pinnedClaude,
  readText,
  refuse,
  safeTool,
  say,
  until,
} from '../rig/index.ts';

function launchOnSmallDisk(desk) {
  const disk = join(desk.root, 'disk');
  mkdirSync(disk);
  const terminal = desk.terminal();
  const script = `mount -t tmpfs -o size=8m none "$0" && exec claude-safe --no-tee --backup-dir "$0"`;
  return terminal.launch([...PRIVATE_MOUNTS, 'sh', '-c', script, disk]).then(() => ({ terminal, disk }));
}

it.skipIf(!canMount).each([
  ['is full', (disk) => `cat /dev/zero >${disk}/filler`, (disk) => `rm ${disk}/filler`, 'The disk is full'],
  [
    'turns read-only',
    (disk) => `until mount -o remount,ro ${disk}; do sleep 0.1; done`,
    (disk) => `mount -o remount,rw ${disk}`,
    'The file system is read-only',
  ],
])('carries on while the backup disk %s, says so once, and catches up afterwards', async (_, spoil, mend, cause) => {
  const desk = await openDesk();
  const { terminal, disk } = await launchOnSmallDisk(desk);
  desk.model.script = inOrder(
    bash(spoil(disk)),
    bash('seq 5000', FULL_CONTEXT),
    say('Still working.'),
    bash(`claude-safe status --json; ${mend(disk)}`),
    say('Mended.'),
    bash('claude-safe backup && claude-safe verify && claude-safe search 4999'),
    say('Checked.'),
  );
  await terminal.enter('the first request');
  await terminal.see('Still working.');
  await terminal.see(`Not protected: the transcript. ${cause}`);
  expect(briefIn(await desk.model.afterCompaction())).toContain('the first request');
  await terminal.enter('mend it');
  await terminal.see('Protected again: the transcript.');
  expect((await desk.model.turn(({ last }) => last.includes('"health"'))).last).toMatch(
    new RegExp(`"health": "behind".*"the transcript": "${cause}`, 's'),
  );
  expect(terminal.text().split('Not protected: the transcript')).toHaveLength(2);
  await terminal.enter('check it');
  await terminal.see('Checked.');
  expect(desk.model.turns.at(-1).last).toMatch(/ ok .*4998 4999 5000/s);
});

it('lets Claude Code run when neither the default backup folder nor the state folder can be made', async () => {
  const desk = await openDesk();
  for (const path of [desk.backups, desk.state]) desk.write(path, 'a file is in the way');
  const { stdout, stderr, exitCode } = await desk.print(
    'go',
    background('touch ran'),
    bash('true', FULL_CONTEXT),
    say('ok'),
  );
  expect({ exitCode, stdout }).toEqual({ exitCode: 0, stdout: expect.stringContaining('ok') });
  expect(existsSync(join(desk.project, 'ran'))).toBe(true);
  expect(stderr.match(/Not protected: the transcript/g)).toHaveLength(1);
  expect(stderr).not.toMatch(/\n\s+at /);
});

it.skipIf(!canMount)(
  'says at the exit that the backup is incomplete, and marks what a full state disk cost a log',
  async () => {
    const desk = await openDesk();
    const disk = join(desk.root, 'disk');
    mkdirSync(disk);
    const start = 'claude-safe tasks run "until [ -e go ]; do sleep 0.05; done; seq 20000; : >printed; sleep 600" >id';
    const finish = `cat /dev/zero >${disk}/filler; : >go; until [ -e printed ]; do sleep 0.05; done; seq 3000`;
    const id = () => readText(join(desk.project, 'id')).trim();
    desk.model.script = inOrder(
      bash(start),
      bash(finish),
      () => safeTool('task_output', { id: id(), offset: 0 }),
      say('ok'),
    );
    const script =
      'mount -t tmpfs -o size=8m none "$0" && XDG_STATE_HOME=$0 exec claude-safe --backup-dir "$0/backups" -p go';
    const { stderr } = await desk.run([...PRIVATE_MOUNTS, 'sh', '-c', script, disk]);
    expect(desk.model.turns.at(-1).last).toMatch(
      /\[Bytes 0 to (\d+) of \1\]\s+\[claude-safe: \1 bytes of output were dropped here/,
    );
    expect(stderr).toMatch(/The backup of this session is incomplete. The disk is full.*claude-safe backup/);
  },
);

it('copies everything again when the backup folder vanishes', async () => {
  const desk = await openDesk();
  const vanish = async () => {
    await until('the first copy', async () => (await desk.safe('search', 'first request')).stdout.includes('user'));
    await until('the removal', () => spawnSync('rm', ['-rf', desk.backups]).status === 0);
    return say('ok');
  };
  expect((await desk.print('the first request', vanish)).stdout).toBe('ok');
  const { file, bytes } = (await desk.json('snapshots')).at(-1);
  expect(readText(file)).toBe(readText(desk.transcripts()[0]));
  expect(bytes).toBe(statSync(file).size);
});

onEachRelease('Claude Code %s', (version) => {
  it('keeps its hooks, commands and our tools when the supervisor is dead', async () => {
    const hooks = { Stop: [{ hooks: [{ type: 'command', command: 'echo "$CLAUDE_SESSION_ID" >stopped' }] }] };
    const desk = await openDesk({ version, settings: { hooks } });
    const killSupervisor = async () => {
      kill((await desk.liveRun()).supervisor.pid);
      return bash('echo alive-$((1+1))');
    };
    desk.model.script = inOrder(
      killSupervisor,
      background('touch ran'),
      safeTool('checkpoint', { task: 't', nextAction: 'Edit a.ts' }),
      bash('true', FULL_CONTEXT),
      say('done'),
    );
    await desk.run(['sh', '-c', 'claude-safe --no-tee --wait-for-tasks -p go >answer']);
    await until('the answer', () => /done|Nothing more/.test(readText(join(desk.project, 'answer'))));
    expect(desk.model.turns[1].last).toContain('alive-2');
    expect(existsSync(join(desk.project, 'ran'))).toBe(true);
    expect(await desk.json('status')).toMatchObject({
      sessionId: readText(join(desk.project, 'stopped')).trim(),
      checkpoint: { nextAction: 'Edit a.ts' },
    });
  });

  it('is protected under a very long HOME, with spaces, quotes and other scripts in every path', async () => {
    const odd = `it's "ü" $x 世界`;
    const desk = await openDesk({ version, homeName: `${odd}/${'long'.repeat(40)}`, projectName: `${odd} - project` });
    desk.env.TMPDIR = desk.write(join(desk.root, 'long'.repeat(40), 'file'), '').replace(/\/file$/, '');
    await desk.print(
      ['--backup-dir', `~/${odd}`, 'go'],
      background('echo "$CLAUDE_SESSION_ID"'),
      safeTool('task_list'),
      bash('true', FULL_CONTEXT),
      say('done'),
    );
    const [task] = await desk.json('tasks');
    expect(task.kept).toBe(true);
    expect(desk.model.turns[2].last).toContain(task.id);
    expect(briefIn(await desk.model.afterCompaction())).toContain(join(desk.home, odd, task.sessionId));
    expect((await desk.safe('tasks', 'output', task.id)).stdout).toBe(task.sessionId);
  });
});

it('works with no curl, and learns once the version behind a shim', async () => {
  const desk = await openDesk({ config: { compactionRescue: false } });
  const shim = desk.write(
    join(desk.root, 'shim'),
    `#!/bin/sh\necho "$1" >>calls\nPATH=$PATH:/usr/bin:/bin exec ${desk.bin}/claude "$@"\n`,
    0o755,
  );
  const print = (request) =>
    desk.run(['claude-safe', '--claude-path', shim, '-p', request], { env: { PATH: desk.bin } });
  desk.model.script = inOrder(background('echo kept'), bash('true', FULL_CONTEXT), say('done'));
  expect((await print('a request')).stderr).toBe('');
  expect(briefIn(await desk.model.afterCompaction())).toContain('a request');
  expect(await desk.json('tasks')).toMatchObject([{ kept: true }]);

  const steps = inOrder(bash('true', FULL_CONTEXT));
  desk.model.script = (turn) => (turn.isCompaction ? refuse('no summary today') : steps(turn));
  expect((await print('another request')).stderr).toContain('Compaction failed');
  expect(readText(join(desk.project, 'calls'))).toBe('--version\n-p\n-p\n');

  // The version manager switches to a release that one of those hooks would break.
  rmSync(join(desk.bin, 'claude'));
  symlinkSync(pinnedClaude(OLDEST), join(desk.bin, 'claude'));
  desk.model.script = inOrder();
  expect((await print('a third')).stderr).toContain(`set up for ${CURRENT}, and this is ${OLDEST}`);
  expect((await print('a fourth')).stderr).toBe('');
});

it('has a socket that only its owner can reach, and that bad messages do not harm', async () => {
  const desk = await openDesk();
  void desk.safe(fakeClaude(desk, 'setInterval(() => {}, 1000);'));
  const { dir, supervisor } = await desk.liveRun();
  expect([dir, join(dir, 'socket')].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);

  expect(await text(connect(join(dir, 'socket')).end('\0\xffnot http\r\n\r\n'))).toContain('400');
  const traversal = JSON.stringify({ hook_event_name: 'SessionStart', session_id: '../../escape' });
  for (const [route, body] of [
    ['/hook', '{'],
    ['/hook', 'null'],
    ['/hook', traversal],
    ['/compact', '{"clear": 1}'],
    ['/module/outcome', '[]'],
    ['constructor', ''],
  ]) {
    await expect(postTo(dir, route, body)).rejects.toMatchObject({ code: 'REFUSED' });
  }
  await expect(postTo(dir, '/status?v=2')).rejects.toThrow('runs under an older claude-safe');
  // As the first release asks, with no version.
  expect(JSON.parse(await postTo(dir, '/status'))).toMatchObject({ hasModule: false });
  expect(await postTo(dir, '/claim?pid=../1', 'x')).toBe('');
  await expect(postTo(dir, '/hook', Buffer.alloc(MESSAGE_LIMIT_BYTES + 1e6, ' '))).rejects.toThrow();
  expect((await desk.json('status')).hooks.state).toBe('silent');
  kill(supervisor.pid, 'SIGSTOP');
  expect((await desk.json('status')).hooks.state).toBe('no-supervisor');
});
