// The morning after: how each run ended, who was called, and what goes on after a reboot.
import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  addTodo,
  background,
  bash,
  briefIn,
  call,
  inOrder,
  isRestart,
  kill,
  never,
  openDesk,
  phone,
  reboot,
  refuse,
  rowWhere,
  say,
  textsUnder,
  until,
  WIDE,
} from '../rig/index.ts';

/** Starts a run for each job, in a folder of its own. Each terminal stays attached, as it does under tmux. */
async function leaveRunning(desk, jobs) {
  desk.model.script = (turn) => jobs[/The job is (\w+)/.exec(turn.all)[1]](turn);
  for (const name of Object.keys(jobs)) {
    desk.write(join(desk.project, name, 'file'), '');
    await desk.terminal().start(`cd ${name}; claude-safe --keep-going --model haiku 'The job is ${name}'`);
    await desk.model.turn(({ all }) => all.includes(`The job is ${name}`));
  }
}

const byJob = (rows) => Object.fromEntries(rows.map((row) => [row.cwd.split('/').at(-1), row]));

it('explains five runs that ended in five ways, has called for each, and reopens the one that was cut off', async () => {
  const desk = await openDesk({
    settings: { permissions: { allow: ['Bash(sleep:*)', 'Bash(printenv:*)'] } },
    config: { awayAfterMinutes: 0.01 },
    env: { CLAUDE_CODE_ENABLE_TODO_TOOLS: '1' },
  });
  await desk.run([
    'sh',
    '-c',
    'git init -q -b night && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m first',
  ]);
  const called = phone(desk);
  await leaveRunning(desk, {
    serve: inOrder(background('sleep 900'), say('All tests pass, and the server is up.')),
    plan: inOrder(addTodo, say('I will stop here.')),
    deploy: inOrder(bash('./deploy --production')),
    pay: inOrder(refuse('Your credit balance is too low')),
    migrate: inOrder(bash('sleep 800'), bash('printenv TYPED_IN'), say('Migrated.')),
  });
  await until('the call to be saved', () =>
    textsUnder(desk.backups, /main-1/)
      .join()
      .includes('sleep 800'),
  );
  const { supervisor, claude, sessionId } = await desk.liveRun(({ cwd }) => cwd.endsWith('migrate'));
  for (const { pid } of [supervisor, claude]) kill(pid);
  await until('four calls', () => called.payloads().length === 4);

  expect(byJob(called.payloads())).toMatchObject({
    serve: { reason: 'finished', outcome: 'finished', message: expect.stringContaining('Still running: sleep 900') },
    plan: { reason: 'finished', outcome: 'unfinished', openTodos: 1 },
    deploy: { reason: 'dialog', outcome: 'waiting', message: expect.stringContaining('./deploy --production') },
    pay: { reason: 'error', outcome: 'failed', message: expect.stringMatching(/credit balance/i) },
  });
  const { stdout } = await desk.run(['claude-safe', 'sessions', '--all', '--since', '12h'], { cwd: desk.home });
  expect(stdout.split('\n').slice(0, 6)).toEqual([
    expect.stringMatching(/^SESSION +OUTCOME +SINCE +TITLE +PROJECT +BRANCH +(HEALTH +)?REASON$/),
    expect.stringMatching(/ waiting, running .*deploy +night +Waiting for permission: Bash \.\/deploy --production$/),
    expect.stringMatching(/ failed, running .*pay +night +.*credit balance is too low/i),
    expect.stringMatching(/ cut-off .*migrate +night +(behind +)?Died while running Bash sleep 800$/),
    expect.stringMatching(/ unfinished, running .*plan +night +\[1 open to-do\] I will stop here\.$/),
    expect.stringMatching(/ finished, running .*serve +night +All tests pass, and the server is up\.$/),
  ]);

  const reopened = await desk.run(['claude-safe', 'reopen', '--all', '--json'], { env: { TYPED_IN: 'this shell' } });
  expect(JSON.parse(reopened.stdout)).toMatchObject([{ sessionId, result: 'reopened' }]);
  await rowWhere(desk, ({ reason, unseen, outcome }) => reason === 'Migrated.' && unseen && outcome === 'finished');
  const restart = desk.model.turns.find(isRestart);
  expect(restart.body.model).toContain('haiku');
  expect(briefIn(restart)).toMatch(/cut off.*sleep 800/);
  expect(desk.model.turns.at(-1).last).toContain('this shell');
  await until('its call', () => called.payloads().length >= 5);
  expect([called.payloads().length, await desk.json('reopen', '--all')]).toEqual([5, []]);
});

it('tells of a question, and of a call that keeps failing, which it does not stop', WIDE, async () => {
  const desk = await openDesk({ config: { awayAfterMinutes: 0.01 } });
  const called = phone(desk);
  const options = ['Yes', 'No'].map((label) => ({ label, description: label }));
  const questions = [{ question: 'Drop the old table?', header: 'Table', multiSelect: false, options }];
  const afterTheCall = () => called('stuck').then(() => say('I give up.'));
  await leaveRunning(desk, {
    ask: inOrder(call('AskUserQuestion', { questions })),
    loop: inOrder(...Array(20).fill(bash('exit 3')), afterTheCall),
  });
  await until('three calls', () => called.payloads().length === 3);
  expect(
    called
      .payloads()
      .map(({ reason, message }) => `${reason}: ${message}`)
      .sort(),
  ).toEqual([
    'dialog: Asking: Drop the old table?',
    'finished: It has finished its turn.',
    'stuck: Repeating a call that has failed 20 times in a row: Bash exit 3',
  ]);
});

it('after a shutdown, reopens what ran with --keep-going, and prints the command for the rest', WIDE, async () => {
  const desk = await openDesk();
  await leaveRunning(desk, {
    command: inOrder(bash('sleep 800'), say('Went on after the command.')),
    reply: inOrder(never, say('Went on after the reply.')),
    done: inOrder(say('Done.')),
  });
  const script = desk.model.script;
  desk.model.script = (turn) => (turn.all.includes('a plain run') ? never() : script(turn));
  await desk.launch('--model', 'sonnet', 'a plain run');
  await desk.model.turn(({ last }) => last.includes('a plain run'));
  await Promise.all(['sleep 800', 'Done.', 'a plain run'].map(desk.recorded));
  await reboot(desk, { isShutdown: true });

  const outcomes = Object.entries(byJob(await desk.json('sessions', '--all'))).map(([job, row]) => [job, row.outcome]);
  expect(Object.fromEntries(outcomes)).toEqual({
    command: 'cut-off',
    reply: 'cut-off',
    done: 'finished',
    project: 'cut-off',
  });

  // A run that cannot start stays there to be reopened later.
  const { command, done } = byJob(await desk.json('sessions', '--all'));
  renameSync(command.cwd, `${command.cwd}.away`);
  expect(await desk.safe('reopen', command.sessionId)).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining('is gone'),
  });
  renameSync(`${command.cwd}.away`, command.cwd);

  const both = await Promise.all([desk.safe('reopen', '--all'), desk.safe('reopen', '--all')]);
  const stdout = both.map((result) => result.stdout).join('\n');
  expect([stdout.match(/^Reopened /gm).length, ...both.map(({ exitCode }) => exitCode)]).toEqual([2, 0, 0]);
  expect(stdout).toMatch(/Left \w+ .*\n {2}To go on: claude-safe --model sonnet --resume/);
  await Promise.all(['after the command.', 'after the reply.'].map(desk.recorded));
  expect(desk.model.turns.filter(isRestart)).toHaveLength(2);

  const launch = join(desk.state, 'launches', `${done.sessionId}.json`);
  expect(existsSync(launch)).toBe(true);
  await desk.json('prune', done.sessionId);
  expect(existsSync(launch)).toBe(false);
});
