// What differs on macOS, Alpine and NixOS, as far as Linux can show it.

import { cpSync, existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import {
  background,
  bash,
  briefIn,
  call,
  FULL_CONTEXT,
  fakeClaude,
  filesUnder,
  inOrder,
  isRestart,
  openDesk,
  PROJECT_ROOT,
  readJson,
  readText,
  say,
  until,
} from '../rig/index.ts';

const isRunning = (desk, text) => desk.processes().some(({ command }) => command === text);
const linesOf = (path) => (existsSync(path) ? readText(path).trim().split('\n') : []);

/** Installs a copy of the package in which some paths of the system are others. Each must occur in the build. */
function installWithPaths(desk, replacements) {
  const dir = join(desk.root, 'installed');
  for (const name of ['bin', 'config', 'dist', 'package.json'])
    cpSync(join(PROJECT_ROOT, name), join(dir, name), { recursive: true });
  symlinkSync(join(PROJECT_ROOT, 'node_modules'), join(dir, 'node_modules'));
  const files = filesUnder(join(dir, 'dist')).filter((file) => /\.c?js$/.test(file));
  for (const [path, other] of Object.entries(replacements)) {
    const naming = files.filter((file) => readText(file).includes(path));
    expect(naming, path).not.toEqual([]);
    for (const file of naming) writeFileSync(file, readText(file).replaceAll(path, other));
  }
  rmSync(join(desk.bin, 'claude-safe'));
  symlinkSync(join(dir, 'bin/claude-safe.js'), join(desk.bin, 'claude-safe'));
}

/** We find no /proc, and use `ps` and `lsof` from the folder that this returns. Each call is noted in `calls` there. */
function installAsOnMac(desk) {
  const dir = join(desk.root, 'mac');
  for (const name of ['ps', 'lsof'])
    desk.write(join(dir, name), `#!/bin/sh\necho "${name} $*" >>${dir}/calls\nexec /usr/bin/${name} "$@"\n`, 0o755);
  installWithPaths(desk, { '/proc/self/stat': '/no/proc', '/bin:/usr/bin:/usr/sbin': dir });
  return dir;
}

/** Notes each child that a Node process waits for synchronously, with that process's pid. */
function spyOnBlocking(desk) {
  const log = join(desk.root, 'blocking');
  const spy = `const children = require('node:child_process');
    for (const name of ['spawnSync', 'execFileSync']) {
      const real = children[name];
      children[name] = (...args) => (require('node:fs').appendFileSync('${log}', process.pid + ' ' + args[0] + ' ' + args[1] + '\\n'), real(...args));
    }`;
  desk.env.NODE_OPTIONS = `--require ${desk.write(join(desk.root, 'spy.cjs'), spy)}`;
  return (pid) => linesOf(log).filter((line) => line.startsWith(`${pid} `));
}

describe.runIf(process.platform === 'linux' && existsSync('/usr/bin/lsof'))(
  'with ps and lsof in place of /proc',
  () => {
    it('does the main job, keeps commands and restarts, and never holds up the keys for a child', async () => {
      const desk = await openDesk();
      const calls = join(installAsOnMac(desk), 'calls');
      const blockingOf = spyOnBlocking(desk);
      desk.model.script = inOrder(
        say('Ready.'),
        background('until [ -e go ]; do sleep 0.1; done; echo built; exit 3'),
        call('Bash', { command: 'echo early; tail -f /dev/null', timeout: 200 }),
        bash('true', FULL_CONTEXT),
        say('Started.'),
        bash('tail -f /etc/hostname'),
      );
      const terminal = await desk.launch('--keep-going', 'my request');
      await desk.recorded('Ready.');
      const { supervisor } = await desk.liveRun();
      const [blockedBefore, callsBefore] = [blockingOf(supervisor.pid), linesOf(calls).length];
      await terminal.enter('start them');
      await terminal.see('Started.');
      expect(blockingOf(supervisor.pid)).toEqual(blockedBefore);
      expect(linesOf(calls).length - callsBefore, readText(calls)).toBeLessThan(36);
      const [build, tail] = await desk.json('tasks');
      expect([build, tail]).toMatchObject([{ kept: true }, { kept: false }]);
      expect(briefIn(await desk.model.afterCompaction())).toContain(`${build.id} [running`);

      await terminal.enter('one more');
      await until('it to run', () => isRunning(desk, 'tail -f /etc/hostname'));
      await desk.recorded('tail -f /etc/hostname');
      await desk.crash();
      const restart = await desk.model.turn(isRestart);
      for (const { id } of [build, tail]) expect(briefIn(restart)).toContain(`${id} [running`);
      await terminal.see('Nothing more.');
      desk.write(join(desk.project, 'go'), '');
      await desk.model.turn(({ last }) => last.includes('failed, exit code 3'));
      expect(await desk.json('tasks', 'stop', tail.id)).toMatchObject([{ status: 'stopped', survivors: [] }]);
      expect(isRunning(desk, 'tail -f /dev/null')).toBe(false);
      expect((await desk.safe('tasks', 'output', tail.id)).stdout).toBe('early');
    });

    it('holds up no key to look at a command that was started elsewhere', async () => {
      const desk = await openDesk({ script: inOrder(say('Ready.'), bash('true', FULL_CONTEXT), say('Done.')) });
      installAsOnMac(desk);
      const blockingOf = spyOnBlocking(desk);
      const terminal = await desk.launch('my request');
      await desk.recorded('Ready.');
      const { supervisor } = await desk.liveRun();
      const blockedBefore = blockingOf(supervisor.pid);
      const { id } = await desk.json('tasks', 'run', 'sleep 613');
      await terminal.enter('go on');
      expect(briefIn(await desk.model.afterCompaction())).toContain(`${id} [running`);
      expect(blockingOf(supervisor.pid)).toEqual(blockedBefore);
    });

    it('backs up, and keeps and stops a command, where ps cannot run', async () => {
      const desk = await openDesk();
      desk.write(join(installAsOnMac(desk), 'ps'), '#!/no/such/interpreter\n', 0o755);
      const { stdout, stderr, exitCode } = await desk.print('go', background('exec sleep 611'), say('ok'));
      expect({ stdout, exitCode }).toEqual({ stdout: 'ok', exitCode: 0 });
      expect(stderr).not.toMatch(/\n\s+at |Not protected/);
      expect(await desk.json('snapshots')).toMatchObject([{ reason: 'session-end' }]);
      expect(await desk.json('tasks')).toMatchObject([{ status: 'running', kept: true }]);
      expect(await desk.json('tasks', 'stop', '--all')).toMatchObject([{ status: 'stopped', survivors: [] }]);
      expect(isRunning(desk, 'sleep 611')).toBe(false);
    });

    it("takes Claude Code's note for a sign of life, but not once its pid has gone to another process", async () => {
      const desk = await openDesk();
      installAsOnMac(desk);
      const terminal = await desk.launch('my request');
      await desk.recorded('Nothing more.');
      const { claude, sessionId } = await desk.liveRun();
      const note = readJson(join(desk.home, `.claude/sessions/${claude.pid}.json`));
      await terminal.quit();
      const [transcript] = desk.transcripts();
      /** Leaves the note under the pid of a process that lives, and restores the deleted transcript. */
      const restoreWithNoteOf = (pid) => {
        rmSync(transcript, { force: true });
        desk.write(join(desk.home, `.claude/sessions/${pid}.json`), { ...note, pid });
        return desk.safe('restore', sessionId);
      };
      // `ps` gives whole seconds.
      await until('the note to be older than any new process', () => Date.now() - note.startedAt > 4000);
      const later = desk.terminal().shell.pid;
      expect(await restoreWithNoteOf(later)).toMatchObject({ exitCode: 0, stderr: '' });
      expect(readText(transcript)).toContain('my request');
      expect((await restoreWithNoteOf(process.pid)).stderr).toContain(`is open in process ${process.pid}`);
    });

    it('stops what a command left in its group, though it shows no marker and writes elsewhere', async () => {
      const desk = await openDesk();
      installAsOnMac(desk);
      const { id } = await desk.json('tasks', 'run', 'env -i DESK="$DESK" sleep 612 >/dev/null 2>&1 &');
      await desk.safe('tasks', 'wait', id);
      await until('it to run', () => isRunning(desk, 'sleep 612'));
      expect(await desk.json('tasks', 'stop', id)).toMatchObject([{ survivors: [] }]);
      expect(isRunning(desk, 'sleep 612')).toBe(false);
    });
  },
);

it('keeps a command where mkfifo is only on the PATH, as on NixOS', async () => {
  const desk = await openDesk();
  installWithPaths(desk, { '/usr/bin:/bin': '/nothing/here', '/usr/bin/mkfifo': '/nothing/here' });
  const store = join(desk.root, 'store');
  mkdirSync(store);
  symlinkSync('/usr/bin/mkfifo', join(store, 'mkfifo'));
  desk.env.PATH = `${desk.bin}:${store}`;
  const { id } = await desk.json('tasks', 'run', 'exit 5');
  expect((await desk.safe('tasks', 'wait', id)).exitCode).toBe(5);
  expect(readJson(join(desk.state, 'tasks', `${id}.json`)).kept).toBe(true);
});

it.each([[[]], [['--keep-going']]])('runs without node-pty on musl, with %j, and says so', async (flags) => {
  const desk = await openDesk();
  const maps = desk.write(join(desk.root, 'maps'), '7f00-7f01 r-xp 0 0:0 1 /lib/ld-musl-x86_64.so.1\n');
  installWithPaths(desk, { '/proc/self/maps': maps });
  const terminal = desk.terminal();
  await terminal.start([
    'claude-safe',
    ...flags,
    fakeClaude(desk, 'console.log("on a terminal:", process.stdout.isTTY)'),
  ]);
  expect(await terminal.exited()).toBe(0);
  expect(terminal.text()).toMatch(/No pseudo-terminal could be opened.*musl.*on a terminal: true/);
});
