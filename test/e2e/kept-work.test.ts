import { chmodSync, existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  addTodo,
  background,
  bash,
  briefIn,
  call,
  filesUnder,
  inOrder,
  madeUpSession,
  OLDEST,
  onEachRelease,
  openDesk,
  pressUntil,
  readJson,
  readText,
  safeTool,
  say,
  textsUnder,
  until,
  WIDE,
} from '../rig/index.ts';

const BUILD = 'echo early-$((1+1)); until [ -e go ]; do sleep 0.05; done; echo late; exit 3';
const timedOut = (command) => call('Bash', { command, timeout: 500 });
const isRunning = (desk, text) => desk.processes().some(({ command }) => command === text);

onEachRelease('with keepTimedOut, a command that a timeout sent to the background, on %s', (version) => {
  it('is kept and named at exit, and its end is announced after a restart', async () => {
    const stop = ({ last }) => call('TaskStop', { task_id: /ID: (\w+)/.exec(last)[1] });
    const desk = await openDesk({
      version,
      config: { logLevel: 'debug', keepTimedOut: true },
      script: inOrder(
        timedOut('tail -f /dev/null'),
        stop,
        timedOut(BUILD),
        say('Started.'),
        bash('tail -f /etc/hostname'),
      ),
    });
    const terminal = await desk.launch();
    await terminal.enter('my request');
    await terminal.see('Started.');
    await until('TaskStop to stop the first', () => !isRunning(desk, 'tail -f /dev/null'));
    await terminal.enter('one in the foreground');
    await until('it to run', () => isRunning(desk, 'tail -f /etc/hostname'));
    terminal.keys('\x1b');
    await until('Esc to kill it', () => !isRunning(desk, 'tail -f /etc/hostname'));
    await terminal.idle();
    await terminal.clearInput();
    await terminal.enter('go on');
    await terminal.see('Nothing more.');
    await terminal.quit();
    const [stopped, { id, ...build }] = await desk.json('tasks');
    expect([stopped.status, build]).toMatchObject(['stopped', { status: 'running', kept: true }]);
    expect(terminal.text()).toContain(`tasks stop ${id}`);

    await terminal.launch(['claude-safe', '-c']);
    await desk.logged('a brief was given');
    desk.write(join(desk.project, 'go'), '');
    const { all } = await desk.model.turn(({ last }) => last.includes('failed, exit code 3'));
    expect(all).not.toMatch(new RegExp(`${id}</task-id>\\s*<status>stopped`));
    expect((await desk.safe('tasks', 'output', id)).stdout).toBe('early-2\nlate');
  });
});

it('keeps a command after Ctrl-B, lets TaskStop reach it after a restart, and starts no turn after Esc', async () => {
  const desk = await openDesk({
    script: inOrder(background(BUILD), bash('tail -f /dev/null'), bash('tail -f /etc/hostname')),
    config: { logLevel: 'debug', keepTimedOut: true },
  });
  const terminal = await desk.launch();
  await terminal.enter('my request');
  await until('it to run', () => isRunning(desk, 'tail -f /dev/null'));
  await pressUntil(terminal, '\x02', () => desk.model.turns.length > 2);
  await until('the next to run', () => isRunning(desk, 'tail -f /etc/hostname'));
  terminal.keys('\x1b');
  await desk.recorded('interrupted by user');
  await terminal.idle();
  await terminal.quit();
  const [build, server] = await desk.json('tasks');
  expect(server).toMatchObject({ status: 'running', kept: true });

  desk.model.script = inOrder(call('TaskStop', { task_id: server.id }), say('Stopped.'));
  await terminal.launch(['claude-safe', '-c']);
  await desk.logged('a brief was given');
  desk.write(join(desk.project, 'go'), '');
  expect(await desk.logged('an earlier command has ended')).toMatchObject({ wakes: false });
  await terminal.enter('stop the server');
  await terminal.see('Stopped.');
  expect(desk.model.turns.at(-2).last).toMatch(new RegExp(`${build.id}.*exit code 3`, 's'));
  expect(desk.model.turns.at(-1).last).toContain(`Stopped command ${server.id}`);
  expect(isRunning(desk, 'tail -f /dev/null')).toBe(false);
});

it('names our tool, with a later hook, after TaskOutput fails on an id that only we know', WIDE, async () => {
  const desk = await openDesk({ version: OLDEST });
  const { id } = JSON.parse((await desk.safe('tasks', 'run', '--json', '--', 'echo', 'built')).stdout);
  const pointer = new RegExp(`does not know command ${id} .*but the task_output tool does`);
  const workOn = Array(20).fill(({ all }) =>
    pointer.test(all) ? say('Found.') : desk.recorded('No task found').then(() => bash('true')),
  );
  const read = call('TaskOutput', { task_id: id, block: false, timeout: 1000 });
  expect((await desk.print('read it', read, ...workOn)).stdout).toBe('Found.');
});

it('names a Monitor that ends with Claude Code', async () => {
  const desk = await openDesk({
    settings: { permissions: { allow: ['Monitor'] } },
    script: inOrder(
      call('ToolSearch', { query: 'select:Monitor' }),
      call('Monitor', { description: 'logs', command: 'tail -f /dev/null', timeout_ms: 300_000 }),
      say('Watching.'),
    ),
  });
  const terminal = await desk.launch();
  await terminal.enter('my request');
  await terminal.see('Watching.');
  await terminal.quit();
  expect(terminal.text()).toMatch(/1 background command ended with Claude Code:\s+\w+ tail -f \/dev\/null/);
  await until('it to end', () => !isRunning(desk, 'tail -f /dev/null'));
});

it('gives back all of a killed session whose data was deleted', async () => {
  const allow = ['Bash', 'Workflow', 'Monitor', 'CronCreate', 'Write', 'SendMessage'];
  const desk = await openDesk({
    env: { CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS: '1', CLAUDE_CODE_ENABLE_TODO_TOOLS: '1' },
    settings: { permissions: { allow } },
    config: { keepTimedOut: true },
  });
  const file = desk.write(join(desk.project, 'a.sh'), 'old');
  chmodSync(file, 0o755);
  const long = `${'long '.repeat(200)}end`;
  const schema = { type: 'object', properties: { found: { type: 'string' } }, required: ['found'] };
  const script = `export const meta = { name: 'audit', description: 'my flow' }\nreturn { total: (await agent('FLOW JOB', { label: 'look', schema: ${JSON.stringify(schema)} })).found.length + 'chars' }`;
  const main = inOrder(
    call('ToolSearch', { query: 'select:Monitor,CronCreate,TaskCreate,EnterPlanMode,ExitPlanMode' }),
    call('Workflow', { script }),
    call('Agent', { description: 'mate', prompt: 'MATE JOB', name: 'mate', subagent_type: 'general-purpose' }),
    call('Monitor', { description: 'logs', command: 'tail -f /dev/null', timeout_ms: 300_000 }),
    call('CronCreate', { cron: '7 3 * * *', prompt: 'check the nightly' }),
    addTodo,
    timedOut(BUILD),
    call('Read', { file_path: file }),
    call('Write', { file_path: file, content: 'new' }),
    call('EnterPlanMode', {}),
    ({ all }) => call('Write', { file_path: /\/\S+\/plans\/\S+\.md/.exec(all)[0], content: 'the plan' }),
    say('All started.'),
  );
  const mate = inOrder(
    call('ToolSearch', { query: 'select:SendMessage' }),
    call('SendMessage', { to: 'team-lead', message: 'MATE FINDINGS', summary: 'findings' }),
    say('Sent my findings.'),
  );
  desk.model.script = (turn) => {
    const opening = JSON.stringify(turn.body.messages[0]);
    return opening.includes('FLOW JOB')
      ? call('StructuredOutput', { found: long })
      : opening.includes('MATE JOB')
        ? mate(turn)
        : main(turn);
  };
  const terminal = await desk.launch();
  await terminal.enter('my request');
  await terminal.see('All started.');
  await until(
    'all to be saved',
    async () =>
      (await desk.safe('search', 'All started.')).stdout.includes('assistant') &&
      filesUnder(desk.backups).filter((path) => /\/task-[^/]*$|\/plans\//.test(path)).length === 4,
  );
  expect(await desk.json('tasks')).toMatchObject([
    { description: 'Monitor: logs', status: 'running', kept: false },
    { status: 'running', kept: true },
  ]);
  const claudeDir = join(desk.home, '.claude');
  await until('the mirror to catch up', () =>
    textsUnder(desk.backups, /main-1/)
      .join()
      .includes('All started.'),
  );
  await desk.killBoth();
  await until('the Monitor to end', () => !isRunning(desk, 'tail -f /dev/null'));
  for (const name of ['projects', 'file-history', 'plans', 'tasks', 'teams'])
    rmSync(join(claudeDir, name), { recursive: true });

  const ids = [...(await desk.json('recover-tasks')).map(({ taskId }) => taskId)];
  desk.model.script = inOrder(
    ...ids.map((id) => safeTool('task_output', { id })),
    call('ToolSearch', { query: 'select:TaskList' }),
    call('TaskList', {}),
    say('Read all.'),
  );
  const again = await desk.launchWithTools('--continue');
  await again.enter('read the results');
  await again.see('Read all.');
  const turn = desk.model.turns.at(-1);
  expect(briefIn(turn)).toMatch(/Monitor: logs.*check the nightly.*\[completed\] Workflow: my flow/s);
  const read = turn.all.slice(turn.all.lastIndexOf('read the results'));
  expect(read).toMatch(/## Report\s+\{\s+"total": "1003chars"/);
  expect(read).toMatch(
    new RegExp(`Status: completed.*## Prompt\\s+FLOW JOB\\s+## Report\\s+\\{\\s+"found": "${long}"`, 's'),
  );
  expect(read).toMatch(/## Prompt\s+MATE JOB\s.*MATE FINDINGS.*Sent my findings/s);
  expect(turn.last).toContain('Ship it');
  expect(filesUnder(join(claudeDir, 'plans')).map(readText)).toEqual(['the plan']);
  expect(
    filesUnder(join(claudeDir, 'projects')).filter((path) => /workflows\/(scripts\/.*\.js|wf_[^/]*\.json)$/.test(path)),
  ).toHaveLength(2);
  desk.write(join(desk.project, 'go'), '');
  await desk.model.turn(({ last }) => last.includes('failed, exit code 3'));
  await again.see('Nothing more.');
  await again.idle();

  await again.enter('/rewind');
  await again.see('(current)');
  await pressUntil(again, '\x1b[A', () => /❯ +my request/.test(again.screen().split('Rewind').at(-1)));
  await pressUntil(again, '\r', () => again.text().includes('Restore conversation'));
  await again.see('Restore code and conversation');
  await pressUntil(again, '\r', () => readText(file) === 'old');
  expect(statSync(file).mode & 0o777).toBe(0o755);
  expect(await desk.json('verify')).toMatchObject([{ ok: true }]);
});

it("puts side files back only inside Claude Code's folder, and only where they are missing", async () => {
  const desk = await openDesk();
  const { id, folder, path, talk, append } = madeUpSession({ home: desk.home, cwd: desk.project });
  append(talk.user('hello', { slug: 'my-plan' }));
  const [plan, todo] = ['plans/my-plan.md', `tasks/${id}/1.json`].map((name) =>
    desk.write(join(desk.home, '.claude', name), '"first"'),
  );
  await desk.json('backup');
  const index = readJson(join(folder.transcript, 'index.json'));
  const [copy] = Object.values(index.side);
  for (const name of ['hooks/pre-context-compact.js', 'settings.local.json', 'plans/x.sh'])
    index.side[`@claude/${name}`] = copy;
  desk.write(join(folder.transcript, 'index.json'), index);
  desk.write(plan, 'edited');
  for (const each of [path, todo]) rmSync(each);
  expect(await desk.json('restore')).toMatchObject({ sideFiles: 1 });
  expect([readText(plan), readText(todo), readdirSync(join(desk.home, '.claude/plans'))]).toEqual([
    'edited',
    '"first"',
    ['my-plan.md'],
  ]);
  expect(['hooks', 'settings.local.json'].filter((name) => existsSync(join(desk.home, '.claude', name)))).toEqual([]);
});

it('does not bring back a to-do that the agent deleted', async () => {
  const desk = await openDesk({
    env: { CLAUDE_CODE_ENABLE_TODO_TOOLS: '1' },
    script: inOrder(
      call('ToolSearch', { query: 'select:TaskCreate,TaskUpdate' }),
      addTodo,
      addTodo,
      say('Listed.'),
      call('TaskUpdate', { taskId: '1', status: 'deleted' }),
      say('Deleted.'),
    ),
  });
  const terminal = await desk.launch();
  await terminal.enter('make a list');
  await terminal.see('Listed.');
  await until('it to be saved', () => filesUnder(desk.backups).some((path) => /\/tasks\/.*\/1\.json/.test(path)));
  await terminal.enter('drop the first');
  await terminal.see('Deleted.');
  await terminal.quit();
  const lists = join(desk.home, '.claude/tasks');
  for (const path of [desk.transcripts()[0], lists]) rmSync(path, { recursive: true });
  await desk.json('restore');
  expect(filesUnder(lists).filter((path) => path.endsWith('.json'))).toEqual([expect.stringMatching(/2\.json$/)]);
});
