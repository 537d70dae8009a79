import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import {
  background,
  briefIn,
  call,
  kill,
  OLDEST,
  onEachRelease,
  openDesk,
  safeTool,
  say,
  until,
} from '../rig/index.ts';

onEachRelease('-p with a command still running, on %s', (version) => {
  it('returns the real answer in each format, with no further turn', async () => {
    const formats = { text: [], json: [], 'stream-json': ['--verbose'] };
    await Promise.all(
      Object.entries(formats).map(async ([format, flags]) => {
        const desk = await openDesk({ version });
        const { stdout, exitCode } = await desk.print(
          ['go', '--output-format', format, ...flags],
          background('sleep 600'),
          say('The answer.'),
        );
        const answer = format === 'text' ? stdout : JSON.parse(stdout.split('\n').at(-1)).result;
        expect({ format, answer, exitCode, turns: desk.model.turns.length }).toEqual({
          format,
          answer: 'The answer.',
          exitCode: 0,
          turns: 2,
        });
        expect(await desk.json('tasks')).toMatchObject([{ status: 'running', kept: true }]);
      }),
    );
  });

  it("lets the user's slow Stop hook finish, and the turn that it asks for", async () => {
    // Each of the two waits is longer than the time after which we end an idle run.
    const hooks = {
      Stop: [{ hooks: [{ type: 'command', command: '[ -e once ] || { : >once; sleep 6; echo more >&2; exit 2; }' }] }],
    };
    const desk = await openDesk({ version, settings: { hooks } });
    // Its call is a reply in the transcript that no hook follows for a while.
    const workOn = ({ all }) => sleep(6000, safeTool('task_wait', { id: /ID: (\w+)/.exec(all)[1], timeout: 2 }));
    const { stdout } = await desk.print('go', background('sleep 600'), say('Too early.'), workOn, say('The answer.'));
    expect(stdout).toBe('The answer.');
  });
});

it.runIf(existsSync('/usr/bin/curl'))(
  'lets the turn finish that a Stop hook asks for before ours has run',
  async () => {
    const hooks = {
      Stop: [{ hooks: [{ type: 'command', command: '[ -e once ] || { : >once; echo more >&2; exit 2; }' }] }],
    };
    const desk = await openDesk({ version: OLDEST, settings: { hooks } });
    const slowCurl = '#!/bin/sh\ncase "$*" in */hook*) sleep 1 ;; esac\nexec /usr/bin/curl "$@"\n';
    desk.write(join(desk.bin, 'curl'), slowCurl, 0o755);
    const { stdout } = await desk.print('go', background('sleep 600'), say('Too early.'), () =>
      sleep(7000, say('The answer.')),
    );
    expect(stdout).toBe('The answer.');
  },
);

it('waits as plain claude does with --wait-for-tasks, and still keeps the command', async () => {
  const desk = await openDesk();
  const { stdout } = await desk.print(
    ['--wait-for-tasks', 'go'],
    background('sleep 7; exit 3'),
    say('Started.'),
    say('It failed.'),
  );
  expect(stdout).toContain('It failed.');
  expect(desk.model.turns.at(-1).last).toContain('exit code 3');
  expect(await desk.json('tasks')).toMatchObject([{ exitCode: 3, kept: true }]);
});

it('gives the brief to a resumed stream, whose first line is still the init event', async () => {
  const desk = await openDesk();
  await desk.print('the first request', say('ok'));
  const { stdout } = await desk.print(['-c', '--verbose', '--output-format=stream-json', 'go on'], say('ok'));
  expect(JSON.parse(stdout.split('\n')[0]).subtype).toBe('init');
  expect(briefIn(desk.model.turns.at(-1))).toContain('the first request');
});

it('stops a command that Claude Code stops at its time limit, but not one whose proxy merely dies', async () => {
  const desk = await openDesk();
  const commands = () => desk.processes().map(({ command }) => command);
  const killProxy = async () => {
    await until('the command', () => commands().includes('sleep 613'));
    kill(desk.processes().find(({ command }) => command === 'claude-safe task-proxy').pid);
    await desk.logged('a task proxy ended');
    // Long enough for a wrong stop of the first command to have been carried out.
    return call('Bash', { command: 'sleep 614', run_in_background: true, timeout: 5000 });
  };
  await desk.print(['--wait-for-tasks', 'go'], background('sleep 613'), killProxy, say('Started.'));
  expect(desk.model.turns.at(-1).last).toContain('time limit');
  expect(await desk.json('tasks')).toMatchObject([{ status: 'running' }, { status: 'stopped' }]);
  expect(commands().filter((command) => command.startsWith('sleep'))).toEqual(['sleep 613']);
});
