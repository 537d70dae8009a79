// Whatever of ours is missing, the user's command runs.
import { constants, copyFileSync, cpSync, existsSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  background,
  bash,
  briefIn,
  FULL_CONTEXT,
  fakeClaude,
  filesUnder,
  inOrder,
  kill,
  onEachRelease,
  openDesk,
  PROJECT_ROOT,
  readText,
  safeTool,
  say,
  textsUnder,
  until,
} from '../rig/index.ts';

const isThere = (path) => until(path, () => existsSync(path));

/** Puts a copy of the package, and of Node, on the desk, where a test can remove them. */
function installCopy(desk, names = ['bin', 'config', 'dist', 'package.json']) {
  const dir = join(desk.root, 'installed');
  for (const name of names) cpSync(join(PROJECT_ROOT, name), join(dir, name), { recursive: true });
  rmSync(join(desk.bin, 'claude-safe'));
  symlinkSync(join(dir, 'bin/claude-safe.js'), join(desk.bin, 'claude-safe'));
  return dir;
}

onEachRelease('Claude Code %s', (version) => {
  it('goes on, protected, after our temporary, state and plugin folders are deleted', async () => {
    const desk = await openDesk({
      version,
      script: inOrder(background('until [ -e go ]; do sleep 0.05; done; echo later; sleep 601'), say('Started.')),
    });
    const terminal = await desk.launchWithTools();
    await terminal.enter('my request');
    await terminal.see('Started.');
    const { dir, sessionId } = await desk.liveRun();
    const [plugin] = readdirSync(desk.plugins);
    for (const path of [dir, desk.state, desk.plugins]) await desk.run(['rm', '-rf', path]);
    await terminal.suspendAndResume();
    await Promise.all([join(dir, 'socket'), join(desk.plugins, plugin, 'hooks/hooks.json')].map(isThere));

    desk.model.script = inOrder(
      background('sleep 602'),
      bash(': >go; echo "id=$CLAUDE_SESSION_ID"'),
      safeTool('task_list', {}, FULL_CONTEXT),
      say('Still here.'),
    );
    await terminal.enter('go on');
    await terminal.see('Still here.');
    expect(desk.model.turns.some(({ last }) => last.includes(`id=${sessionId}`))).toBe(true);
    expect(briefIn(await desk.model.afterCompaction())).toMatch(/sleep 602.*sleep 601/s);
    const [first, second] = await desk.json('tasks');
    expect([first, second]).toMatchObject(Array(2).fill({ status: 'running', kept: true }));
    await until('the later output', async () =>
      (await desk.safe('tasks', 'output', first.id)).stdout.includes('later'),
    );
    expect((await desk.json('snapshots'))[0].reason).toBe('pre-compact');
    expect(filesUnder(join(desk.state, 'logs')).map(readText).join().split('claude-safe was deleted')).toHaveLength(2);

    desk.model.script = () => say('Cleared.');
    await terminal.enter('/clear');
    const next = await desk.liveRun((run) => run.sessionId !== sessionId);
    await terminal.enter('after the clear');
    await until('its backup', () =>
      textsUnder(join(desk.backups, next.sessionId, 'transcript'), /\.jsonl$/)
        .join()
        .includes('after the clear'),
    );
  });
});

it.each(['claude-safe', 'claude'])(
  'starts no second supervisor for %s when a hook finds the run folder and the record deleted',
  async (program) => {
    const desk = await openDesk();
    if (program === 'claude') await desk.safe('enable');
    let run: { dir: string; supervisor: { pid: number } };
    let others: unknown;
    // A stopped supervisor cannot put its files back before the hooks of the compaction look for them.
    const deleteThenCompact = async () => {
      run = await desk.liveRun();
      kill(run.supervisor.pid, 'SIGSTOP');
      for (const path of [run.dir, desk.state]) rmSync(path, { recursive: true });
      return bash('true', FULL_CONTEXT);
    };
    const lookThenEnd = async () => {
      others = desk
        .processes()
        .filter(({ pid, command }) => command.includes('claude-safe supervisor') && pid !== run.supervisor.pid);
      kill(run.supervisor.pid, 'SIGCONT');
      await isThere(join(run.dir, 'socket'));
      return say('done');
    };
    desk.model.script = inOrder(bash('true'), deleteThenCompact, lookThenEnd);
    expect(await desk.run([program, '-p', 'go'])).toMatchObject({ stdout: 'done', exitCode: 0 });
    expect(others).toEqual([]);
    expect((await desk.json('snapshots')).map(({ reason }) => reason)).toEqual(['pre-compact', 'session-end']);
  },
);

it('runs a command whose prefix is gone when no supervisor is left to put it back', async () => {
  const desk = await openDesk();
  const spoil = async () => {
    kill((await desk.liveRun()).supervisor.pid);
    rmSync(join(desk.plugins, readdirSync(desk.plugins)[0], 'prefix'));
    return bash('echo alive-$((1+1))');
  };
  desk.model.script = inOrder(spoil, say('done'));
  await desk.run(['sh', '-c', 'claude-safe --no-tee --wait-for-tasks -p go >answer']);
  expect((await desk.model.turn(({ all }) => all.includes('alive-'))).last).toContain('alive-2');
});

it.each([
  [
    'the package is removed',
    (dir) => rmSync(join(dir, 'dist'), { recursive: true }),
    'is gone. Install claude-safe again',
  ],
  [
    'a keeper cannot start',
    (dir) => writeFileSync(join(dir, 'dist/keeper.cjs'), 'process.exit(9)'),
    'The process that keeps them running did not start',
  ],
])('runs background commands, and says so once, after %s', async (_, spoil, notice) => {
  const desk = await openDesk();
  const dir = installCopy(desk);
  const node = join(dir, 'node');
  copyFileSync(process.execPath, node, constants.COPYFILE_FICLONE);
  const spoilThenRun = async () => {
    spoil(dir);
    return background('echo one; exit 3');
  };
  const told = () =>
    until('the notice', () => filesUnder(join(desk.state, 'logs')).some((file) => readText(file).includes(notice)));
  desk.model.script = inOrder(bash('true'), spoilThenRun, background('exit 4'), () => told().then(() => say('done')));
  const { stderr, exitCode } = await desk.run([node, join(dir, 'bin/claude-safe.js'), '-p', 'go']);
  expect(exitCode).toBe(0);
  expect(desk.model.turns.at(-1).all).toMatch(/exit code 3.*exit code 4/s);
  expect(stderr.split(notice), stderr).toHaveLength(2);
  expect(stderr).not.toMatch(/\n\s+at /);
});

it('keeps commands, and warns of nothing, after an upgrade has removed its Node and replaced the package', async () => {
  const desk = await openDesk();
  const dir = installCopy(desk);
  const node = join(dir, 'node');
  copyFileSync(process.execPath, node, constants.COPYFILE_FICLONE);
  const upgradeThenRun = async () => {
    rmSync(dir, { recursive: true });
    // The supervisor has looked at its files by the time that it has put this one back.
    const owner = join((await desk.liveRun()).dir, 'owner');
    rmSync(owner);
    await isThere(owner);
    installCopy(desk);
    return background('exit 3');
  };
  desk.model.script = inOrder(bash('true'), upgradeThenRun, say('done'));
  expect(await desk.run([node, join(dir, 'bin/claude-safe.js'), '-p', 'go'])).toMatchObject({
    exitCode: 0,
    stderr: '',
  });
  expect(await desk.json('tasks')).toMatchObject([{ kept: true, exitCode: 3 }]);
});

it('says in check that a keeper does not start, and that node-pty does not load', async () => {
  const desk = await openDesk();
  writeFileSync(join(installCopy(desk), 'dist/keeper.cjs'), 'process.exit(9)');
  const findings = JSON.parse((await desk.safe('check', '--json')).stdout);
  expect(findings.filter(({ state }) => state === 'problem').map(({ name }) => name)).toEqual(['pty', 'keeper']);
});

it('runs on the real terminal, protected, when node-pty cannot load', async () => {
  const desk = await openDesk({ script: inOrder(bash('true', FULL_CONTEXT), say('All finished.')) });
  installCopy(desk);
  const terminal = await desk.launch();
  await terminal.enter('my request');
  await terminal.see('All finished.');
  expect(await terminal.quit()).toBe(0);
  expect(terminal.text()).toContain('No pseudo-terminal could be opened, so the output is not recorded.');
  expect(briefIn(await desk.model.afterCompaction())).toContain('my request');
});

it('runs plain claude, and names the cure, from an install that was never built', async () => {
  const desk = await openDesk();
  installCopy(desk, ['bin', 'config', 'package.json']);
  expect(await desk.print('go', say('ok'))).toMatchObject({
    stdout: 'ok',
    exitCode: 0,
    stderr: expect.stringContaining('npm run build'),
  });
});

it("is not misled by a dead run's variables, and neither is plain claude", async () => {
  const desk = await openDesk();
  const { stdout } = await desk.safe(fakeClaude(desk, 'console.log(JSON.stringify(process.env))'));
  const env = JSON.parse(stdout);
  // The note of what the dead launcher ran would otherwise rule out the only claude there is.
  env.CLAUDE_SAFE_RUN_TRIED = env.CLAUDE_SAFE_RUN_TRIED.replace(/[^\n]*$/, join(desk.bin, 'claude'));
  for (const program of ['claude', 'claude-safe']) {
    desk.model.script = inOrder(background(`: >${program}`), bash('echo alive-$((1+1))'), say('ok'));
    expect(await desk.run([program, '-p', 'go'], { env })).toMatchObject({ exitCode: 0, stderr: '' });
    expect(desk.model.turns.at(-1).all).toContain('alive-2');
    await isThere(join(desk.project, program));
  }
  expect(await desk.json('tasks')).toMatchObject([{ command: ': >claude-safe', kept: true }]);
  expect((await desk.json('tasks'))[0].sessionId).not.toBe(env.CLAUDE_SESSION_ID);
});

it('backs up when the state folder cannot be used, and reads past a run of a newer format', async () => {
  const desk = await openDesk();
  desk.write(desk.state, 'a file is in the way');
  expect((await desk.print('go', say('ok'))).stderr).not.toContain('Not protected: the transcript');
  expect(await desk.json('snapshots')).toMatchObject([{ reason: 'session-end' }]);

  rmSync(desk.state);
  const future = ['runs', 'backup-dirs'].map((dir) =>
    desk.write(join(desk.state, dir, 'future.json'), { formatVersion: 99 }),
  );
  rmSync(desk.transcripts()[0]);
  expect(await desk.json('sessions')).toMatchObject([{ health: 'missing' }]);
  expect(await desk.json('restore')).toMatchObject({ changed: true });
  expect((await desk.print('again', say('ok'))).stderr).toBe('');
  expect(future.map(readText)).toEqual(Array(2).fill('{"formatVersion":99}'));
});
