import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  background,
  bash,
  briefIn,
  inOrder,
  isRestart,
  kindsIn,
  never,
  OLDEST,
  OVERLOADED,
  onEachRelease,
  openDesk,
  phone,
  say,
  subagent,
  until,
  withoutOwnRetries,
} from '../rig/index.ts';

/** How a transcript has a text once it has left the queue. */
const asMessage = (text) => `"role":"user","content":"${text}`;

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

onEachRelease('crashes under --keep-going on %s', (version) => {
  const env = withoutOwnRetries(version);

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

  it("goes on with a turn that a command's notice began from the queue", async () => {
    const text = '<task-notification>';
    const endTurn = async () => {
      desk.write(join(desk.project, 'done'), '');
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
