// With --keep-going, the work goes on after every passing failure, and a restart is the same run.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  atOutputLimit,
  bash,
  breakOff,
  briefIn,
  call,
  EMPTY_REPLY,
  inOrder,
  isRestart,
  kindsIn,
  never,
  OLDEST,
  onEachRelease,
  openDesk,
  phone,
  readJson,
  reboot,
  rowWhere,
  say,
  textsUnder,
  together,
  until,
  WIDE,
} from '../rig/index.ts';

const launchOf = (desk, id) => readJson(join(desk.state, 'launches', `${id}.json`));

it('goes on after a cut connection, an overload in mid-reply, empty replies and the output limit', async () => {
  const work = together(say('Let me look.'), bash('true'));
  const script = inOrder(
    breakOff('Half a'),
    work,
    breakOff('Half again', { type: 'overloaded_error', message: 'Overloaded' }),
    work,
    EMPTY_REPLY,
    EMPTY_REPLY,
    work,
    ...Array(4).fill(atOutputLimit('On and on')),
    say('All done.'),
  );
  const desk = await openDesk({ script });
  const terminal = await desk.launch('--keep-going', 'my request');
  await terminal.see('All done.');
  const ours = desk.model.turns.flatMap(({ last }) => /\[claude-safe\] ([^.]*)/.exec(last)?.[1] ?? []);
  expect(ours).toEqual([
    ...Array(2).fill('The last request failed with a temporary error'),
    'Your last reply was empty',
    'Your last reply was cut off at the output limit',
  ]);
  const waits = (await desk.journal((await desk.liveRun()).sessionId)).filter(({ kind }) => kind === 'wait');
  expect(waits.map(({ detail }) => detail.split(',')[0])).toEqual(Array(4).fill('Trying again in 2 seconds'));
});

it('still tries again after a look at /status during the wait', WIDE, async () => {
  const desk = await openDesk({
    script: inOrder(...Array(3).fill(breakOff('Half a')), say('All done.')),
    config: { logLevel: 'debug' },
  });
  const terminal = await desk.launch('--keep-going', 'my request');
  const { sessionId } = await desk.liveRun();
  await until('the wait of 8 seconds', async () => (await kindsIn(desk, sessionId)).length === 4);
  await terminal.enter('/status');
  await until('us to see the panel', () => textsUnder(join(desk.state, 'logs')).join().includes('dialog open'));
  terminal.keys('\x1b');
  await terminal.see('All done.');
  expect(await kindsIn(desk, sessionId)).toEqual(['start', 'wait', 'wait', 'wait', 'wait']);
});

it('keeps the folder, the model, the mode and a queued message through a crash', async () => {
  const desk = await openDesk({ script: inOrder(never, say('Not touching it.')) });
  desk.write(join(desk.project, 'sub/file'), '');
  desk.write(join(desk.project, 'mine.json'), { env: { MINE: 'kept' } });
  const flags = ['--model', 'haiku', '--permission-mode', 'acceptEdits', '--settings', 'mine.json'];
  const terminal = await desk.launch('--keep-going', ...flags);
  const { sessionId } = await desk.liveRun();
  await terminal.enter('/model claude-sonnet-4-6[1m]');
  await terminal.see('Set model to');
  await terminal.enter('/cd sub');
  await terminal.see('Moved to');
  await terminal.enter('my request');
  await desk.model.turn(({ last }) => last.includes('my request'));
  await terminal.enter('do NOT touch that table');
  await desk.recorded('do NOT touch');
  desk.model.script = inOrder(bash('echo "$PWD $MINE"'), say('Not touching it.'));
  await desk.crash();
  await terminal.see('Not touching it.');
  const [before, restart, after] = desk.model.turns;
  expect(restart.last).toMatch(/do NOT touch that table\s+\[claude-safe\] Claude Code was killed/);
  expect([restart.body.model, after.last]).toEqual([before.body.model, expect.stringContaining('project/sub kept')]);
  expect(desk.processes().some(({ command }) => /--model \S*sonnet\S*\[1m\]/.test(command))).toBe(true);

  await terminal.idle();
  await terminal.enter('/plan');
  await desk.recorded('<command-name>/plan');
  await desk.crash();
  await until('the new start', async () => (await kindsIn(desk, sessionId)).length === 5);
  await terminal.see('plan mode on');
  expect(desk.model.turns).toHaveLength(3);
  expect((await desk.json('status', sessionId)).keepGoing).toBe(true);
  expect((await desk.json('quit', sessionId)).resumeCommand).toMatch(
    /^cd \S+\/sub && claude-safe --keep-going --settings \S+\/project\/mine.json --model '\S*sonnet\S*' --permission-mode plan --resume/,
  );
});

it('keeps a model that was typed before the first reply, on a release with no module', WIDE, async () => {
  const desk = await openDesk({ version: OLDEST, script: inOrder(never, say('Went on.')) });
  const terminal = await desk.launch('--keep-going', '--model', 'haiku');
  await terminal.enter('/model claude-opus-4-1');
  await terminal.see('Set model to');
  await terminal.enter('my request');
  await desk.model.turn(({ last }) => last.includes('my request'));
  await desk.crash();
  await terminal.see('Went on.');
  expect(desk.model.turns.map(({ body }) => body.model)).toEqual(Array(2).fill(expect.stringContaining('opus-4-1')));
});

it('wakes a self-paced loop that was asleep when its process died', WIDE, async () => {
  const input = { delaySeconds: 600, reason: 'to look again', prompt: '/loop check the build', noop: false };
  const desk = await openDesk({ script: inOrder(call('ScheduleWakeup', input), say('Sleeping.'), say('Awake.')) });
  const terminal = await desk.launch('--keep-going');
  await terminal.enter('/loop check the build');
  await desk.recorded('Sleeping.');
  const { sessionId } = await desk.liveRun();
  await rowWhere(desk, ({ reason }) => reason.includes('next scheduled turn'));
  await desk.crash();
  await until('the new start', async () => (await kindsIn(desk, sessionId)).length === 3);
  await rowWhere(desk, ({ state, reason }) => state === 'idle' && reason.includes('next scheduled turn'));

  // The shortest wake-up is a minute away, so the machine is "off" until this one is due.
  await reboot(desk);
  const launch = launchOf(desk, sessionId);
  desk.write(join(desk.state, 'launches', `${sessionId}.json`), {
    ...launch,
    wakeUp: { ...launch.wakeUp, at: Date.now() },
  });
  await desk.json('reopen');
  await desk.recorded('Awake.');
  expect(desk.model.turns.map(({ last }) => last).slice(2)).toEqual([
    expect.stringMatching(/^(?=.*wake-up that you scheduled is due)(?=.*\/loop check the build)/s),
  ]);
});

onEachRelease('under -p on %s', (version) => {
  const costly = (n) => bash(`echo step-$((${n}))`, { tokens: 100_000 });
  const crashAfter = (desk, text, signal) => () =>
    desk
      .recorded(text)
      .then(() => desk.crash(signal))
      .then(never);

  it('counts turns and cost over all its starts', async () => {
    const desk = await openDesk({ version });
    const { stdout, stderr } = await desk.print(
      ['--keep-going', '--output-format=json', '--max-turns', '4', 'my request'],
      costly(1),
      crashAfter(desk, 'step-1', 'SIGKILL'),
      costly(2),
      crashAfter(desk, 'step-2', 'SIGTERM'),
      ...[3, 4, 5, 6].map(costly),
    );
    const result = JSON.parse(stdout);
    expect([result.subtype, result.num_turns, desk.model.turns.length]).toEqual(['error_max_turns', 5, 6]);
    if (version === OLDEST) expect(stderr).toContain('only the cost of the last start');
    else expect(result.total_cost_usd).toBeCloseTo(4 * 0.4004);
  });

  it('does not spend its budget twice', WIDE, async () => {
    const desk = await openDesk({ version });
    const { stdout, stderr } = await desk.print(
      ['--keep-going', '--output-format=stream-json', '--verbose', '--max-budget-usd', '1.1', 'my request'],
      costly(1),
      costly(2),
      crashAfter(desk, 'step-2', 'SIGKILL'),
      ...[3, 4, 5].map(costly),
    );
    if (version === OLDEST) return expect(stderr).toContain('did not say how much of --max-budget-usd');
    const result = JSON.parse(stdout.split('\n').at(-1));
    expect([result.subtype, result.total_cost_usd]).toEqual(['error_max_budget_usd', expect.closeTo(3 * 0.4004)]);
  });
});

it("gives up when the agent's own command kills Claude Code each time", WIDE, async () => {
  const desk = await openDesk();
  const called = phone(desk);
  // It strikes before Claude Code has written the call down.
  desk.write(join(desk.project, 'killer'), '#!/bin/sh\nkill -9 "$CLAUDE_PID"\n', 0o755);
  let deaths = 0;
  // Each time it first does something new and harmless, which must not pass for progress.
  desk.model.script = ({ last }) => {
    if (!last.includes(`ready-${deaths}`)) return bash(`sleep 0.3; echo ready-$((${deaths}))`);
    return call('Bash', { command: './killer', description: `fatal try ${++deaths}` });
  };
  const { stderr } = await desk.safe('--keep-going', '-p', 'my request');
  expect(stderr).toMatch(/Gave up after 5 restarts.*keeps dying after this call: Bash \.\/killer/);
  expect([deaths, await called('gave-up')]).toEqual([6, 'gave-up']);
  expect(briefIn(desk.model.turns.findLast(isRestart))).toMatch(/cut off.*killer.*may be the cause: Bash \.\/killer/s);
  expect(await desk.json('sessions')).toMatchObject([
    { outcome: 'failed', reason: expect.stringContaining('Gave up') },
  ]);
});
