import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import {
  background,
  bash,
  briefIn,
  CONNECTION_LOST,
  inOrder,
  never,
  OLDEST,
  OVERLOADED,
  openDesk,
  pressUntil,
  readText,
  refuse,
  say,
  subagent,
  until,
  VERSIONS,
} from '../rig/index.ts';

const isRestart = ({ last }) => last.includes('was started again. Carry on');
/** How a transcript has a text once it has left the queue. */
const asMessage = (text) => `"role":"user","content":"${text}`;
const kindsIn = async (desk, id) =>
  (await desk.journal(id)).map(({ kind, reason }) => (reason ? `${kind}:${reason}` : kind));

/** Gives the user a `run-needs-you` hook, and returns the function that waits for a call of it. */
function phone(desk) {
  const calls = desk.write(join(desk.root, 'calls'), '');
  desk.write(
    join(desk.home, '.claude/hooks/run-needs-you.ts'),
    `import fs from 'node:fs';\nexport default ({ reason }) => fs.appendFileSync('${calls}', reason + ' ');`,
  );
  return (reason) => until(`a call for ${reason}`, () => readText(calls).includes(reason) && readText(calls).trim());
}

it('says after a crash what was saved, and the command that goes on', async () => {
  const desk = await openDesk({ script: inOrder(say('Heard.'), say('Back.')) });
  const terminal = await desk.launch('--no-tee', '--model', 'sonnet', 'my first prompt');
  await desk.recorded('Heard.');
  const { sessionId } = await desk.crash();
  expect(await terminal.exited()).toBe(137);
  const [, command] = /killed by SIGKILL. Saved the transcript .*\nTo go on: (.*)/.exec(terminal.screen());
  expect(command.trim()).toBe(`claude-safe --no-tee --model sonnet --permission-mode default --resume ${sessionId}`);
  await terminal.launch(command);
  await terminal.enter('still there?');
  await terminal.see('Back.');
  expect(await kindsIn(desk, sessionId)).toEqual(['start', 'end:crash', 'start']);
});

describe.each(VERSIONS)('--keep-going on %s', (version) => {
  // The oldest version would itself retry for minutes.
  const env = version === OLDEST ? { CLAUDE_CODE_MAX_RETRIES: '0' } : {};

  it('waits out an overload, but not a billing error', async () => {
    const script = inOrder(
      ...Array(version === OLDEST ? 1 : 4).fill(OVERLOADED),
      bash('echo "<$CLAUDE_CODE_RETRY_WATCHDOG>"'),
      refuse('Your credit balance is too low'),
    );
    const desk = await openDesk({ version, env, script });
    const called = phone(desk);
    const terminal = await desk.launch('--keep-going');
    await terminal.enter('my request');
    expect(await called('error')).toBe('error');
    expect(desk.model.turns.at(-1).last).toContain('<>');
    expect(desk.model.turns.at(-1).all.split('[claude-safe]')).toHaveLength(version === OLDEST ? 2 : 1);
    expect(await terminal.quit()).toBe(0);
  });

  it('restarts a crash, tells the agent what was cut off, and reopens an idle session quietly', async () => {
    const desk = await openDesk({ version });
    const helper = inOrder(bash('echo clue-$((1+1))'), never);
    const main = inOrder(
      (turn) => subagent(turn, 'helper', 'JOB', { run_in_background: true }),
      bash('tail -f /dev/null'),
      say('Went on.'),
      say('Awake.'),
    );
    desk.model.script = (turn) => (turn.all.includes('my first prompt') ? main(turn) : helper(turn));
    const terminal = await desk.launch('--keep-going', '--permission-mode', 'acceptEdits', 'my first prompt');
    await desk.recorded('tail -f');
    await until('the helper', async () => (await desk.safe('search', 'clue-2')).stdout.includes('subagent'));
    const { sessionId } = await desk.crash();
    await terminal.see('Went on.');
    const restart = desk.model.turns.find(isRestart);
    expect(briefIn(restart)).toMatch(
      /cut off.*outcome is unknown.*tail -f.*subagents stopped.*: (\w+)\..*\1 \[killed\] helper: task-/s,
    );
    expect(restart.all.replace(briefIn(restart), '').split('my first prompt')).toHaveLength(2);
    await terminal.see('accept edits on');

    await desk.recorded('Went on.');
    await until('it to be idle', async () => (await desk.json('status')).hooks.activity === 'idle');
    await desk.crash('SIGTERM');
    await until(
      'the new start',
      async () =>
        (await desk.json('status')).hooks?.heard?.SessionStart && (await kindsIn(desk, sessionId)).length === 5,
    );
    await terminal.see(/Went on.*^❯/ms);
    await terminal.enter('hello again');
    await terminal.see('Awake.');
    expect(desk.model.turns.filter(isRestart)).toHaveLength(1);
    expect(await terminal.quit()).toBe(0);
    expect(await kindsIn(desk, sessionId)).toEqual([
      'start',
      'end:crash',
      'restart',
      'end:crash',
      'restart',
      'end:exit',
    ]);
  });

  it.each(['the second', '<task-notification>'])('goes on with a turn that %s began from the queue', async (text) => {
    const endTurn = async () => {
      if (text === 'the second') await terminal.enter(text);
      else desk.write(join(desk.project, 'done'), '');
      await desk.recorded(`"content":"${text}`);
      return say('First.');
    };
    const job = background('until [ -e done ]; do sleep 0.1; done');
    const desk = await openDesk({ version, script: inOrder(job, endTurn, never, say('Went on.')) });
    const terminal = await desk.launch('--keep-going');
    await terminal.enter('the first');
    await desk.model.turn(({ all }) => all.includes('First.'));
    await desk.recorded(asMessage(text));
    await desk.crash();
    await terminal.see('Went on.');
    expect(desk.model.turns.filter(isRestart)).toHaveLength(1);
  });

  it('prints one result under -p, through a crash and an overload', async () => {
    const desk = await openDesk({ version, env });
    // The oldest version has not yet written the request down.
    const crash = () =>
      desk
        .recorded(version === OLDEST ? 'queue-operation' : '"role":"user"')
        .then(() => desk.crash())
        .then(never);
    const { stdout, exitCode } = await desk.print(
      ['--keep-going', '--output-format=json', 'my request'],
      crash,
      OVERLOADED,
      say('The answer.'),
    );

    expect([JSON.parse(stdout).result, exitCode]).toEqual(['The answer.', 0]);
    expect(desk.model.turns.at(-1).all).toContain('my request');
  });

  it('does not take an unseen restart that is slow to start for an idle run', async () => {
    const desk = await openDesk({
      version,
      script: inOrder(say('Ready.'), never, say('Went on.')),
      settings: { hooks: { SessionStart: [{ matcher: 'resume', hooks: [{ type: 'command', command: 'sleep 6' }] }] } },
      config: { keepGoing: true, unseenIdleMinutes: 0 },
    });
    const terminal = await desk.launch('get ready');
    await desk.recorded('Ready.');
    await until('it to be idle', async () => (await desk.json('status')).hooks.activity === 'idle');
    await terminal.enter('my request');
    await desk.model.turn(({ last }) => last.includes('my request'));
    terminal.shell.destroy();
    await until('it to be unseen', async () => (await desk.json('sessions'))[0].unseen);
    await desk.crash();
    await until('the run to end', () => desk.processes().length === 0);
    expect(desk.model.turns.filter(isRestart)).toHaveLength(1);
  });

  it('outlives its terminal, and is joined with its screen, modes and draft', async () => {
    const desk = await openDesk({
      version,
      script: inOrder(bash('until [ -e go ]; do sleep 0.05; done'), say('Done unseen.'), say('Heard the draft.')),
    });
    const called = phone(desk);
    const first = await desk.launch('--keep-going');
    await first.enter('my request');
    await desk.recorded('until [');
    await first.type('my draft');
    const { claude } = await desk.liveRun();
    const modes = { ...first.display.modes, synchronizedOutputMode: false };
    first.shell.destroy();
    await until('it to be unseen', async () => (await desk.safe('sessions')).stdout.includes('unseen'));
    desk.write(join(desk.project, 'go'), '');
    await called('finished');
    expect(await desk.safe('-p', '-c', 'a second one')).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('is still running'),
    });

    const second = await desk.launch('--continue');
    await second.see('Done unseen.');
    const third = desk.terminal({ cols: 90, rows: 30 });
    await third.launch(['claude-safe', '--resume', (await desk.liveRun()).sessionId]);
    await second.see('Another terminal has taken over');
    await third.see(/^─{90}$/m);
    await until('the draft', () => third.inputLine() === 'my draft');
    expect({ ...third.display.modes, synchronizedOutputMode: false }).toEqual(modes);
    await third.suspendAndResume();
    await pressUntil(third, '\r', () => third.text().includes('Heard the draft.'));
    expect((await desk.liveRun()).claude).toEqual(claude);
    expect(await desk.json('quit')).toMatchObject({ ended: true });
    await third.exited();
    await until('nothing to be left', () => desk.processes().every(({ command }) => command.includes('--norc')));
  });
});

it('ends an unseen run that is idle, but not one at a dialog or awaiting a command', async () => {
  const script = inOrder(background('./wait'), say('Waiting.'), bash('./dangerous'), say('Finished.'));
  const desk = await openDesk({
    script,
    settings: { permissions: { allow: ['Bash(./wait)'] } },
    config: { keepGoing: true, unseenIdleMinutes: 0 },
  });
  desk.write(join(desk.project, 'wait'), '#!/bin/sh\nsleep 6\n', 0o755);
  const called = phone(desk);
  const first = await desk.launch();
  await first.enter('my request');
  await first.see('Waiting.');
  const { sessionId, claude } = await desk.liveRun();
  first.shell.destroy();
  expect(await called('dialog')).toBe('dialog');

  const second = desk.terminal();
  await second.start(['claude-safe', '-c']);
  await second.see('Do you want to proceed?');
  expect((await desk.liveRun()).claude).toEqual(claude);
  await pressUntil(second, '\r', () => second.text().includes('Finished.'));
  second.shell.destroy();
  await until('the run to end', () => desk.processes().length === 0);
  expect(await kindsIn(desk, sessionId)).toEqual(['start', 'unseen', 'joined', 'unseen', 'end:exit']);
});

it('keeps an unseen run that a dialog holds at its start, and calls the user', async () => {
  const desk = await openDesk({ script: inOrder(say('Heard.')), config: { keepGoing: true, unseenIdleMinutes: 0 } });
  const stateFile = join(desk.home, '.claude.json');
  desk.write(stateFile, JSON.stringify({ ...JSON.parse(readText(stateFile)), projects: {} }));
  const called = phone(desk);
  const first = desk.terminal();
  await first.start(['claude-safe', 'my request']);
  await first.see(/trust this folder/i);
  first.shell.destroy();
  expect(await called('dialog')).toBe('dialog');

  const second = desk.terminal();
  await second.start(['claude-safe', '-c']);
  await second.see(/trust this folder/i);
  expect(desk.model.turns).toEqual([]);
});

it('ends an unseen run at the picker, and has not taken it for a session', async () => {
  const desk = await openDesk({ config: { keepGoing: true, unseenIdleMinutes: 0 } });
  const terminal = desk.terminal();
  await terminal.start(['claude-safe', '--resume']);
  await terminal.see('Resume session');
  terminal.shell.destroy();
  await until('the run to end', () => desk.processes().length === 0);
  expect(await desk.json('sessions')).toEqual([]);
});

it('stays in its worktree, and in no wider a mode than the user chose last', async () => {
  const desk = await openDesk({ script: inOrder(say('Ready.'), never, bash('pwd'), say('Went on.')) });
  await desk.run([
    'sh',
    '-c',
    'git init -q && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m first',
  ]);
  const terminal = await desk.launch('--keep-going', '--permission-mode=acceptEdits', '-w');
  await terminal.enter('get ready');
  await terminal.see('Ready.');
  await terminal.enter('my request');
  await desk.recorded(asMessage('my request'));
  await desk.model.turn(({ last }) => last.includes('my request'));
  terminal.keys('\x1b[Z');
  await terminal.see('plan mode on');
  await desk.crash();
  await terminal.see('Went on.');
  const [worktree, ...others] = readdirSync(join(desk.project, '.claude/worktrees'));
  expect([desk.model.turns.at(-1).last, others, terminal.text()]).toEqual([
    expect.stringContaining(`worktrees/${worktree}`),
    [],
    expect.stringContaining('plan mode on'),
  ]);
});

it('gives up after five restarts with no progress, and ends as Claude Code did', async () => {
  const desk = await openDesk();
  const called = phone(desk);
  desk.model.script = () =>
    desk
      .recorded('"role":"user"')
      .then(() => desk.crash())
      .then(never);
  expect(await desk.safe('--keep-going', '-p', 'my request')).toMatchObject({
    signal: 'SIGKILL',
    stderr: expect.stringContaining('Gave up after 5 restarts'),
  });
  expect([desk.model.turns.length, await called('gave-up')]).toEqual([6, 'gave-up']);
});

it('gives up after keepGoingHours of overload', async () => {
  const desk = await openDesk({ script: () => OVERLOADED, config: { keepGoing: true, keepGoingHours: 0.001 } });
  const called = phone(desk);
  expect((await desk.safe('-p', 'my request')).exitCode).toBeGreaterThan(0);
  expect(await called('gave-up')).toBe('gave-up');
});

it('waits out a lost connection, on a version that needs us to', async () => {
  const script = inOrder(CONNECTION_LOST, say('Back on line.'));
  const desk = await openDesk({ version: OLDEST, env: { CLAUDE_CODE_MAX_RETRIES: '0' }, script });
  const terminal = await desk.launch('--keep-going');
  await terminal.enter('my request');
  await terminal.see('Back on line.');
  expect(await kindsIn(desk, (await desk.liveRun()).sessionId)).toEqual(['start', 'wait']);
});

it.each([
  ['the environment', { env: { CLAUDE_CODE_MAX_RETRIES: '20' } }],
  ['settings.json', { settings: { env: { CLAUDE_CODE_MAX_RETRIES: '20' } } }],
])('leaves retries to a user who has set their number in %s', async (_, own) => {
  const desk = await openDesk(own);
  const overloads = Array(4).fill(OVERLOADED);
  const { stdout, exitCode } = await desk.print(['--keep-going', 'my request'], ...overloads, say('Waited out.'));
  expect([stdout, exitCode]).toEqual([expect.stringContaining('529'), 1]);
});

it('does not retry after Esc, on a version that needs us to', async () => {
  const desk = await openDesk({ version: OLDEST, env: { CLAUDE_CODE_MAX_RETRIES: '0' }, script: inOrder(OVERLOADED) });
  const terminal = await desk.launch('--keep-going');
  await terminal.enter('my request');
  const { sessionId } = await desk.liveRun();
  await until('the wait', async () => (await kindsIn(desk, sessionId)).includes('wait'));
  terminal.keys('\x1b');
  await desk.logged('an order was withdrawn');
  await pressUntil(terminal, 'x', () => terminal.inputLine().startsWith('x'));
  await terminal.enter(' my next');
  expect((await desk.model.turn(({ last }) => last.includes('my next'))).all).not.toContain('[claude-safe]');
});

it('leaves a crash to the host that streams the input', async () => {
  const crash = () =>
    desk
      .recorded('"role":"user"')
      .then(() => desk.crash())
      .then(never);
  const desk = await openDesk({ script: inOrder(crash, say('Restarted.')) });
  const streams = ['--input-format=stream-json', '--output-format=stream-json', '--verbose'];
  const input = `${JSON.stringify({ type: 'user', message: { role: 'user', content: 'my request' } })}\n`;
  const { signal, stderr } = await desk.run(['claude-safe', '--keep-going', '-p', ...streams], { input });
  expect([signal, desk.model.turns.length]).toEqual(['SIGKILL', 1]);
  expect(stderr).toContain('--resume');
});
