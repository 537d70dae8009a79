import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import pty from 'node-pty';
import { expect, it } from 'vitest';
import { fakeClaude, fakeProgram, filesUnder, kill, openDesk, pressUntil, readText, until } from '../rig/index.ts';

const RAW = `process.stdin.setRawMode(true); require('node:child_process').execSync('stty -opost', { stdio: 'inherit' });`;
const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));

/** claude-safe alone in a pty, so that its every byte and its very exit status can be seen. */
function runInPty(desk, ...args) {
  const child = pty.spawn(join(desk.bin, 'claude-safe'), args, {
    env: desk.env,
    cwd: desk.project,
    encoding: null,
    cols: 100,
    rows: 30,
  });
  const chunks = [];
  child.onData((chunk) => chunks.push(chunk));
  const output = () => Buffer.concat(chunks);
  return {
    child,
    output,
    see: (text) => until(text, () => output().includes(text)),
    exit: new Promise((resolve) => child.onExit(resolve)),
  };
}

it('passes every byte both ways, key protocols and a 1 MB paste to a slow reader included', async () => {
  const desk = await openDesk();
  const paste = Buffer.concat([
    Buffer.from('\x1b[13;2u\x1b[27;2;13~é世🙂\x1b[200~'),
    Buffer.alloc(1 << 20, EVERY_BYTE),
    Buffer.from('\x1b[201~'),
  ]);
  const fake = fakeClaude(
    desk,
    `${RAW}
    process.stdout.write(Buffer.concat([Buffer.from('${EVERY_BYTE.toString('hex')}', 'hex'), Buffer.from('\\r\\n\\x1b[31m世\\x1b[0mready')]));
    const chunks = [];
    process.stdin.on('data', (chunk) => {
      chunks.push(chunk);
      if (Buffer.concat(chunks).length >= ${paste.length}) { fs.writeFileSync('got', Buffer.concat(chunks)); process.exit(); }
      process.stdin.pause();
      setTimeout(() => process.stdin.resume(), 1);
    });`,
  );
  const { child, output, see, exit } = runInPty(desk, fake);
  await see('ready');
  child.write(paste);
  await exit;
  expect(readFileSync(join(desk.project, 'got')).equals(paste)).toBe(true);
  expect(output()).toEqual(Buffer.concat([EVERY_BYTE, Buffer.from('\r\n\x1b[31m世\x1b[0mready')]));
  expect(filesUnder(desk.backups).map(readText).join()).not.toContain('13;2u');
});

it('loses none of the last output, even to a terminal that stalls', async () => {
  const desk = await openDesk();
  const fake = fakeProgram(desk, '#!/bin/sh\nhead -c 1000000 /dev/zero | tr "\\0" x; printf END; : >finished\n');
  for (let round = 0; round < 8; round++) {
    const terminal = desk.terminal();
    let received = '';
    terminal.shell.onData((data) => {
      received += data;
      if (round % 2 === 0) return;
      terminal.shell.pause();
      setTimeout(() => terminal.shell.resume(), 2);
    });
    await terminal.start(`claude-safe --claude-path=${fake}`);
    await until('the exit', () => /exited=0/.test(received.slice(-200)));
    expect(/x{1000,}END/.exec(received)?.[0].length).toBe(1_000_003);
  }
});

it('holds the child back while the terminal is stalled, and goes on answering', async () => {
  const desk = await openDesk();
  const fake = fakeProgram(
    desk,
    '#!/bin/sh\necho ready; read go; : >started; head -c 30000000 /dev/zero; : >finished; read bye\n',
  );
  const { child, see, output } = runInPty(desk, `--claude-path=${fake}`, '--no-tee');
  await see('ready');
  const { sessionId } = await desk.liveRun();
  child.pause();
  child.write('\r');
  await until('the flood', () => existsSync(join(desk.project, 'started')));
  await until('the manifest', () => existsSync(join(desk.backups, sessionId, 'manifest.json')));
  expect((await desk.json('status')).hooks.state).toBe('silent');
  expect(existsSync(join(desk.project, 'finished'))).toBe(false);
  child.resume();
  await until('the rest', () => existsSync(join(desk.project, 'finished')) && output().length > 30_000_000);
  expect(filesUnder(desk.backups).filter((file) => file.endsWith('.cast'))).toEqual([]);
});

it('passes on the size, the environment and the arguments, and records what asciinema can play', async ({ skip }) => {
  const desk = await openDesk({
    env: { TMUX: 'kept', 'BASH_FUNC_f%%': '() { :; }', SHLVL: '3', SHELLOPTS: 'pipefail', BASH_ENV: '/nowhere' },
  });
  const fake = fakeClaude(
    desk,
    `
    fs.writeFileSync('seen', JSON.stringify({ env: process.env, args: process.argv.slice(2).filter((word) => !/^--(plugin-dir|session-id)=/.test(word)) }));
    const show = () => console.log(['size', process.stdout.columns, process.stdout.rows, '世界'].join(' '));
    process.stdout.on('resize', show); show(); process.stdin.once('data', () => process.exit());`,
  );
  const args = ['--model', '--no-tee', '$(x) "y"\n!z', '', '--', '--backup-dir'];
  const { child, see, exit } = runInPty(desk, fake, ...args);
  await see('size 100 30');
  child.resize(71, 22);
  await see('size 71 22');
  child.write('\r');
  await exit;
  expect(JSON.parse(readText(join(desk.project, 'seen')))).toMatchObject({ args, env: desk.env });
  const [cast] = filesUnder(desk.backups).filter((file) => file.endsWith('.cast'));
  expect(readText(cast)).toContain('"r","71x22"');
  skip(spawnSync('asciinema', ['--version'], { env: desk.env }).status !== 0, 'asciinema is not installed');
  const terminal = desk.terminal();
  await terminal.start(['asciinema', 'play', '--speed', '100', cast]);
  expect(await terminal.exited()).toBe(0);
  expect(terminal.screen()).toContain('size 71 22 世界');
});

it.each([
  ['exit 0', { exitCode: 0, signal: 0 }],
  ['exit 3', { exitCode: 3, signal: 0 }],
  ['exit 143', { exitCode: 143, signal: 0 }],
  ['kill -TERM $$', { signal: 15 }],
  ['kill -INT $$', { signal: 2 }],
  ['kill -KILL $$', { signal: 9 }],
])('ends as the child does on "%s", with and without a terminal', async (ending, expected) => {
  const desk = await openDesk();
  const flag = `--claude-path=${fakeProgram(desk, `#!/bin/sh\n${ending}\n`)}`;
  const { exit, output } = runInPty(desk, flag);
  expect(await exit).toMatchObject(expected);
  expect(output().toString()).toBe('');
  const piped = await desk.safe(flag);
  expect(piped).toMatchObject(
    expected.signal ? { signal: `SIG${/-(\w+)/.exec(ending)[1]}` } : { exitCode: expected.exitCode },
  );
});

it.each(['SIGTERM', 'SIGHUP', 'SIGINT'])('hands %s to the child, which decides what to do', async (signal) => {
  const desk = await openDesk();
  const fake = fakeClaude(
    desk,
    `process.on('${signal}', () => process.exit(42)); console.log('ready'); setInterval(() => {}, 1000);`,
  );
  const { child, see, exit } = runInPty(desk, fake);
  await see('ready');
  kill(child.pid, signal);
  expect(await exit).toMatchObject({ exitCode: 42 });
  const piped = desk.safe(fake);
  piped.stdout.once('data', () => piped.kill(signal));
  expect((await piped).exitCode).toBe(42);
});

it('waits for the child when a shutdown ends the shell between us first', async () => {
  const desk = await openDesk();
  const lastWords = join(desk.root, 'last-words');
  const fake = fakeClaude(
    desk,
    `process.on('SIGHUP', () => setTimeout(() => process.exit(fs.writeFileSync('${lastWords}', '')), 2000));
    console.log('shell ' + process.ppid + ' ready'); setInterval(() => {}, 1000);`,
  );
  const { output, see, exit } = runInPty(desk, fake);
  await see('ready');
  kill(Number(/shell (\d+)/.exec(output())[1]), 'SIGHUP');
  await exit;
  expect(existsSync(lastWords)).toBe(true);
});

it('hangs up on the child and resets the terminal when we are killed', async () => {
  const desk = await openDesk();
  const terminal = desk.terminal();
  await terminal.start([
    'claude-safe',
    fakeClaude(desk, `${RAW} console.log('\\x1b[?1049h\\x1b[?1003hready'); setInterval(() => {}, 1000);`),
  ]);
  await terminal.see('ready');
  const { supervisor, claude } = await desk.liveRun();
  kill(supervisor.pid);
  await until('the child to end', () => !desk.processes().some(({ pid }) => pid === claude.pid));
  await until(
    'the modes to be undone',
    () => terminal.display.buffer.active.type === 'normal' && terminal.display.modes.mouseTrackingMode === 'none',
  );
});

it('is raw again after being stopped and continued from outside', async () => {
  const desk = await openDesk();
  const terminal = desk.terminal();
  await terminal.start([
    'claude-safe',
    fakeClaude(
      desk,
      `${RAW} process.on('SIGCONT', () => process.stdin.setRawMode(false).setRawMode(true)); console.log('ready'); process.stdin.on('data', (key) => console.log('got ' + key));`,
    ),
  ]);
  await terminal.see('ready');
  const { supervisor } = await desk.liveRun();
  for (const signal of ['SIGSTOP', 'SIGTSTP']) {
    kill(supervisor.pid, signal);
    await terminal.see('Stopped');
    await terminal.start('fg');
    await pressUntil(terminal, 'k', () => /got k/.test(terminal.screen()));
  }
});

it('leaves a redirected stderr and a named descriptor as they were', async () => {
  const desk = await openDesk();
  const fake = fakeClaude(desk, `console.error(fs.readFileSync(process.argv[3], 'utf8'), process.stdout.isTTY + '');`);
  desk.write(join(desk.project, 'secret'), 'passed');
  const terminal = desk.terminal();
  await terminal.start(`claude-safe ${fake} --settings /dev/fd/5 5<secret 2>errors`);
  expect(await terminal.exited()).toBe(0);
  expect(readText(join(desk.project, 'errors'))).toBe('passed true\n');
});
