import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  bash,
  CLAUDE_SAFE,
  CURRENT,
  filesUnder,
  inOrder,
  kill,
  onEachRelease,
  openDesk,
  pressUntil,
  readText,
  say,
  until,
} from '../rig/index.ts';

onEachRelease('as a drop-in for Claude Code %s', (version) => {
  it('suspends on each Ctrl-Z, goes on after fg, and leaves the terminal sane after a crash', async () => {
    const desk = await openDesk({ version, script: inOrder(say('Back again.')) });
    const terminal = desk.terminal();
    await terminal.launch('stty -g >before; claude-safe');
    for (let times = 0; times < 3; times++) await terminal.suspendAndResume();
    await terminal.enter('still there?');
    await terminal.see('Back again.');

    kill((await desk.liveRun()).claude.pid);
    expect(await terminal.exited()).toBe(137);
    await terminal.start('stty -g >after');
    await terminal.exited();
    expect(readText(join(desk.project, 'after'))).toBe(readText(join(desk.project, 'before')));
    expect(terminal.display.buffer.active.type).toBe('normal');
    expect(terminal.display.modes).toMatchObject({ mouseTrackingMode: 'none', sendFocusMode: false });
    expect((await desk.json('snapshots')).at(-1).reason).toBe('session-end');
  });

  it('gives stdout to Claude Code alone under -p, and protects the session all the same', async () => {
    const desk = await openDesk({ version, script: inOrder(say('piped'), say('streamed')) });
    const piped = await desk.run(['claude-safe', '-p'], { input: 'from a pipe', stripFinalNewline: false });
    expect(piped).toMatchObject({ exitCode: 0, stdout: 'piped\n', stderr: '' });
    expect(desk.model.turns[0].all).toContain('from a pipe');
    expect(
      filesUnder(desk.backups)
        .filter((file) => file.endsWith('.log'))
        .map(readText),
    ).toEqual(['piped\n']);
    expect(await desk.json('snapshots')).toMatchObject([{ reason: 'session-end' }]);

    const input = `${JSON.stringify({ type: 'user', message: { role: 'user', content: 'hello' } })}\n`;
    const stream = await desk.run(
      ['claude-safe', '-p', '--verbose', '--input-format', 'stream-json', '--output-format', 'stream-json'],
      { input },
    );
    const events = stream.stdout.split('\n').map((line) => JSON.parse(line));
    expect([events[0], events.at(-1)]).toMatchObject([
      { type: 'system', subtype: 'init' },
      { type: 'result', result: 'streamed' },
    ]);
    expect(readdirSync(desk.tmp).filter((name) => name.startsWith('claude-safe-'))).toEqual([]);
  });

  it('passes subcommands straight through', async () => {
    const desk = await openDesk({ version });
    const [plain, wrapped] = await Promise.all(
      ['claude', 'claude-safe'].map((program) => desk.run([program, 'mcp', 'list'])),
    );
    expect(wrapped).toMatchObject({ stdout: plain.stdout, exitCode: plain.exitCode });
    expect((await desk.safe('--version')).stdout).toMatch(
      new RegExp(`^${version} \\(Claude Code\\)\\n[\\d.]+ \\(claude-safe\\)$`),
    );
    expect(existsSync(desk.backups)).toBe(false);
  });
});

it('ends with Claude Code on Ctrl-C twice, SIGTERM and a closed terminal, each time with a last snapshot', async () => {
  const desk = await openDesk({ script: () => say('Heard.') });
  const endings = {
    interrupt: (terminal) => pressUntil(terminal, '\x03', () => /exited=\d/.test(terminal.screen())),
    terminate: (_, pid) => kill(pid, 'SIGTERM'),
    hangUp: (terminal) => terminal.shell.destroy(),
  };
  for (const end of Object.values(endings)) {
    const terminal = await desk.launch();
    await terminal.enter('hello');
    await terminal.see('Heard.');
    const { supervisor, claude, sessionId } = await desk.liveRun();
    await until('the transcript', () => desk.transcripts().some((path) => path.includes(sessionId)));
    await end(terminal, supervisor.pid);
    await until('both to end', () => !desk.processes().some(({ pid }) => pid === supervisor.pid || pid === claude.pid));
    expect(await desk.json('snapshots', sessionId)).toMatchObject([{ reason: 'session-end' }]);
  }
});

it('finds the real program behind a link and a script named claude that both lead back to us', async () => {
  const desk = await openDesk({ script: inOrder(say('real')) });
  desk.write(join(desk.root, 'script/claude'), '#!/bin/sh\nexec claude-safe "$@"\n', 0o755);
  desk.write(join(desk.root, 'link/other'), '');
  symlinkSync(CLAUDE_SAFE, join(desk.root, 'link/claude'));
  const env = { PATH: `${desk.root}/link:${desk.root}/script:${desk.env.PATH}` };
  expect(await desk.run([join(desk.root, 'link/claude'), '-p', 'hello'], { env })).toMatchObject({
    stdout: 'real',
    stderr: '',
  });
  expect(await desk.json('sessions')).toMatchObject([{ title: expect.any(String), snapshots: 1 }]);
  expect((await desk.run(['claude-safe', '--version'], { env })).stdout.split('\n')).toEqual([
    `${CURRENT} (Claude Code)`,
    expect.stringContaining('claude-safe'),
  ]);
});

it('runs inside itself, each session with its own id and backup', async () => {
  const echo = 'echo "id=$CLAUDE_SESSION_ID;"';
  const desk = await openDesk();
  const idIn = (turn) => /id=([\w-]+);/.exec(turn.last)[1];
  const outer = await desk.print(
    'outer',
    bash(`claude-safe -p inner; ${echo}`),
    bash(echo),
    (turn) => say(`inner ${idIn(turn)}`),
    (turn) => say(turn.last),
  );
  const [, innerId, outerId] = /inner ([\w-]+)\s+id=([\w-]+);/.exec(outer.stdout);
  const sessions = await desk.json('sessions');
  expect(Object.fromEntries(sessions.map(({ sessionId, title }) => [sessionId, title]))).toEqual({
    [innerId]: 'inner',
    [outerId]: 'outer',
  });
});
