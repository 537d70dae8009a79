import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  background,
  bash,
  briefIn,
  call,
  inOrder,
  kill,
  onEachRelease,
  openDesk,
  pressUntil,
  readText,
  safeTool,
  say,
  subagent,
  together,
  until,
} from '../rig/index.ts';

const idIn = (turn) => /with ID: (\w+)/.exec(turn.last)[1];
const afterFile = (name, then) => `until [ -e ${name} ]; do sleep 0.05; done; ${then}`;
const isRunning = (desk, command) => desk.processes().some((process) => process.command === command);
const taskWhen = (desk, matches) =>
  until(`a task where ${matches}`, async () => (await desk.json('tasks', 'list')).find(matches));

onEachRelease('background commands on %s', (version) => {
  it('outlive kill -9 of both, and answer to their ids after --continue', async () => {
    const script = inOrder(
      background(afterFile('go', 'echo the answer is 42; exit 7')),
      background('sleep 601'),
      say('Both started.'),
    );
    const desk = await openDesk({ version, script });
    const terminal = await desk.launch();
    await terminal.enter('start two jobs');
    await terminal.see('Both started.');
    const [job, server] = desk.model.turns.slice(1).map(idIn);
    await desk.recorded('Both started.');
    await desk.killBoth();
    await until('the proxies to end', () => !isRunning(desk, 'claude-safe task-proxy'));
    desk.write(join(desk.project, 'go'), '');
    expect((await desk.safe('tasks', 'wait', job)).exitCode).toBe(7);

    const tidy = inOrder(
      safeTool('task_output', { id: job }),
      safeTool('task_stop', { id: server }),
      say('Tidied up.'),
    );
    const isAsked = ({ all }) => all.includes('what happened?');
    desk.model.script = (turn) => (isAsked(turn) ? tidy(turn) : undefined);
    const again = await desk.launchWithTools('--continue');
    await again.enter('what happened?');
    await again.see('Tidied up.');
    const [resumed, output, stopped] = desk.model.turns.filter(isAsked);
    expect(briefIn(resumed)).toContain(`${job} [failed, exit code 7;`);
    expect(briefIn(resumed)).toContain(`${server} [running;`);
    expect(output.last).toContain('the answer is 42');
    expect(stopped.last).toContain(`${server} [stopped;`);
    expect(isRunning(desk, 'sleep 601')).toBe(false);
  });

  it("keep Claude Code's output file, notice and exit code, and end on TaskStop", async () => {
    const desk = await openDesk({ version });
    let outputFile = '';
    desk.model.script = inOrder(
      background('(setsid sleep 603 &); sleep 602'),
      async (turn) => {
        await until('the stray child', () => isRunning(desk, 'sleep 603'));
        return call('TaskStop', { task_id: idIn(turn) });
      },
      background(`echo out; echo err >>/dev/stderr; ${afterFile('go', 'exit 3')}`),
      (turn) => {
        outputFile = /written to: (\S+\.output)/.exec(turn.last)[1];
        return say('Started.');
      },
    );
    const terminal = await desk.launch();
    await terminal.enter('go');
    await terminal.see('Started.');
    await taskWhen(desk, ({ status }) => status === 'stopped');
    expect(isRunning(desk, 'sleep 602') || isRunning(desk, 'sleep 603')).toBe(false);
    await until("Claude Code's own file", () => readText(outputFile).includes('out\nerr\n'));
    desk.write(join(desk.project, 'go'), '');
    await desk.model.turn(({ last }) => last.includes('exit code 3'));
    expect((await desk.json('tasks', 'list'))[1]).toMatchObject({ status: 'failed', exitCode: 3, kept: true });
  });

  it('survive /clear and a closed terminal, and a new session is told of them', async () => {
    // By content, because old versions may take a turn of their own for the proxy that /clear kills.
    const start = inOrder(background('sleep 604'), say('Started.'));
    const script = (turn) => {
      if (turn.last.includes('and now?')) return say('Cleared.');
      return turn.last.includes('FRESH-START') ? say('New.') : start(turn);
    };
    const desk = await openDesk({ version, script });
    const terminal = await desk.launch();
    await terminal.enter('a secret first request');
    await terminal.see('Started.');
    const id = idIn(desk.model.turns[1]);
    const { sessionId, supervisor } = await desk.liveRun();
    await terminal.enter('/clear');
    const next = await desk.liveRun((run) => run.sessionId !== sessionId);
    await terminal.enter('and now?');
    await terminal.see('Cleared.');
    expect(briefIn(desk.model.turns.at(-1))).toContain(`${id} [running;`);
    expect(briefIn(desk.model.turns.at(-1))).toContain(sessionId);
    expect(desk.model.turns.at(-1).all).not.toContain('a secret first request');

    // Old versions may kill the proxy on /clear and tell the agent so, just as they do for a stop.
    if (desk.transcripts().some((path) => readText(path).includes('<status>killed')))
      expect(await desk.logged('a command was called killed')).toMatchObject({ isStop: false });
    terminal.shell.destroy();
    await until('the run to end', () => !desk.processes().some(({ pid }) => pid === supervisor.pid));
    expect((await desk.json('show', sessionId)).endReason).toBe('cleared');
    expect((await desk.json('show', next.sessionId)).endReason).toBe('hang-up');
    expect((await desk.safe('-p', 'FRESH-START')).stdout).toBe('New.');
    expect(briefIn(desk.model.turns.at(-1))).toContain(`${id} [running;`);
    expect(isRunning(desk, 'sleep 604')).toBe(true);
  });

  it("are stopped from Claude Code's own task list", async () => {
    const desk = await openDesk({ version, script: inOrder(background('sleep 605'), say('Started.')) });
    const terminal = await desk.launch();
    await terminal.enter('go');
    await terminal.see('Started.');
    await terminal.enter('/tasks');
    const [, key] = await terminal.see(/(\w) to (?:stop|kill)/);
    await pressUntil(terminal, key, () => !isRunning(desk, 'claude-safe task-proxy'));
    await taskWhen(desk, ({ status }) => status === 'stopped');
    expect(isRunning(desk, 'sleep 605')).toBe(false);
  });

  it("are told apart when equal, a subagent's too, and do not hold up a command substitution", async () => {
    const same = 'echo "pid $$"; sleep 606';
    const desk = await openDesk({ version });
    const main = inOrder(
      together(background(same), background(same)),
      (turn) => subagent(turn, 'helper', 'HELP', { run_in_background: false }),
      say('done'),
    );
    const helper = inOrder(background(same), say('helped'));
    desk.model.script = (turn) => (turn.all.includes('the main request') ? main(turn) : helper(turn));
    const { stdout } = await desk.run(['sh', '-c', 'answer=$(claude-safe -p "the main request"); echo "$answer"']);
    expect(desk.model.turns.at(-1).all).toContain('background commands go on without it');
    expect(stdout).toBe('done');
    const tasks = await desk.json('tasks', 'list');
    expect(tasks).toMatchObject(Array(3).fill({ status: 'running', kept: true }));
    const given = desk.model.turns.flatMap(({ last }) => [...last.matchAll(/with ID: (\w+)/g)].map(([, id]) => id));
    expect(tasks.map(({ id }) => id).sort()).toEqual(given.sort());
    for (const { id, pid } of tasks) expect((await desk.safe('tasks', 'output', id)).stdout).toBe(`pid ${pid}`);
  });

  it('are tracked, with their output, when a timeout or --no-keep-tasks leaves them to Claude Code', async () => {
    const slow = call('Bash', { command: 'echo early; tail -f /dev/null', timeout: 500 });
    const desk = await openDesk({
      version,
      script: inOrder(slow, background('echo plain; sleep 607'), say('Started.')),
    });
    const terminal = await desk.launch('--no-keep-tasks');
    await terminal.enter('go');
    await terminal.see('Started.');
    const tasks = await desk.json('tasks', 'list');
    expect(tasks).toMatchObject(Array(2).fill({ status: 'running', kept: false }));
    expect((await desk.safe('tasks', 'list')).stdout).toContain('ends with Claude Code');
    await until('the output', async () => (await desk.safe('tasks', 'output', tasks[1].id)).stdout.includes('plain'));
    await terminal.quit();
    expect(await desk.json('tasks', 'list')).toMatchObject(Array(2).fill({ status: 'stopped' }));
    expect((await desk.safe('tasks', 'output', tasks[0].id)).stdout).toContain('early');
    await until('it to end with Claude Code', () => !isRunning(desk, 'sleep 607'));
    expect(terminal.text()).not.toContain('tasks stop');
    expect(terminal.text()).toMatch(
      new RegExp(`2 background commands ended with Claude Code:\\s+${tasks[0].id} echo early.*${tasks[1].id}`, 's'),
    );
  });

  it('obey allow, ask and deny rules as without us', async () => {
    const permissions = { allow: ['Bash(./mark allowed)'], ask: ['Bash(./mark asked)'], deny: ['Bash(./mark denied)'] };
    const desk = await openDesk({ version, settings: { permissions } });
    desk.write(join(desk.project, 'mark'), '#!/bin/sh\ntouch "$1"\n', 0o755);
    await desk.print(
      'go',
      background('./mark denied'),
      background('./mark asked'),
      background('./mark allowed'),
      bash('./mark denied'),
      say('ok'),
    );
    await until('the allowed command', () => existsSync(join(desk.project, 'allowed')));
    expect(['denied', 'asked'].filter((name) => existsSync(join(desk.project, name)))).toEqual([]);
    expect(await desk.json('tasks', 'list')).toMatchObject([{ command: './mark allowed', kept: true }]);
  });
});

it('stays listed as running, and can be stopped, when Claude Code crashes under a command that is not kept', async () => {
  const desk = await openDesk({ script: inOrder(background('sleep 610'), say('Started.')) });
  const terminal = await desk.launch('--no-keep-tasks');
  await terminal.enter('go');
  await terminal.see('Started.');
  await until('the command', () => isRunning(desk, 'sleep 610'));
  kill((await desk.liveRun()).claude.pid);
  await terminal.exited();
  const [, advice] = /To stop it: claude-safe (.*)/.exec(terminal.screen());
  expect(await desk.json(...advice.trim().split(' '))).toMatchObject([{ status: 'stopped', wasRunning: true }]);
  expect(isRunning(desk, 'sleep 610')).toBe(false);
});

it('lets the agent wait for a command, and read its output by tail and by page', async () => {
  const desk = await openDesk();
  const { id } = await desk.json('tasks', 'run', afterFile('go', "yes '世界🙂' | head -3000; seq 5; exit 4"));
  const pages = [];
  const readOn = ({ last }) => {
    const [, offset, text] = /\[Bytes \d+ to \d+ of \d+(?:; more: offset (\d+))?\]\n([世界🙂\n1-5]*)/u.exec(last);
    pages.push(text);
    return offset ? safeTool('task_output', { id, offset: Number(offset) }) : say('read');
  };
  const start = () => desk.write(join(desk.project, 'go'), '') && safeTool('task_wait', { id });
  await desk.print(
    'go',
    safeTool('task_wait', { id, timeout: 0.2 }),
    start,
    safeTool('task_output', { id, tail: 2 }),
    safeTool('task_output', { id, offset: 0 }),
    readOn,
    readOn,
  );
  const [, timedOut, ended, tail] = desk.model.turns.map(({ last }) => last);
  expect(timedOut).toMatch(/\[running;.*No output/s);
  expect(ended).toMatch(/\[failed, exit code 4;.*🙂\n1\n2\n3\n4\n5/s);
  expect(tail).toContain('[Bytes 33006 to 33010 of 33010]\n4\n5');
  expect(pages).toHaveLength(2);
  expect(pages.join('').trimEnd()).toBe(`${'世界🙂\n'.repeat(3000)}1\n2\n3\n4\n5`);
});
