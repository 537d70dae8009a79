// On a resume, Claude Code queues a notice that the session's commands were stopped. It starts no turn, and until
// start-up is over it stays in the queue, where a prompt of ours overtakes it.

import { join } from 'node:path';
import { expect, it } from 'vitest';
import { background, call, inOrder, openDesk, say, slowOurServer, until } from '../rig/index.ts';

const BUILD = background('until [ -e go ]; do sleep 0.05; done; exit 3');

/** A plugin that has our module see the queue's record only once `file` exists, and before any prompt. */
function pluginThatHoldsQueue(desk, file) {
  const dir = join(desk.root, 'holder');
  desk.write(join(dir, '.claude-plugin/plugin.json'), { name: 'holder' });
  desk.write(join(dir, 'hooks/hooks.json'), { modules: ['./register.js'] });
  desk.write(
    join(dir, 'hooks/register.js'),
    `let isRecorded = false;
    export const register = (on) => {
      on('session.append', { door: ['queue'] }, async ($, event, next) => {
        while (!(await $.fs.exists(${JSON.stringify(file)}))) await $.clock.sleep(20);
        const stored = await next(event);
        isRecorded = true;
        return stored;
      });
      on('prompt.submit', async ($, event, next) => {
        while (!isRecorded) await $.clock.sleep(20);
        return next(event);
      });
    };`,
  );
  return `--plugin-dir=${dir}`;
}

it('gives the result in the turn that an end starts, while that notice is still in the queue', async () => {
  const desk = await openDesk({ script: inOrder(BUILD, say('Started.')), config: { logLevel: 'debug' } });
  const terminal = await desk.launch();
  await terminal.enter('my request');
  await terminal.see('Started.');
  await terminal.quit();

  slowOurServer(desk, 1e6);
  const release = join(desk.root, 'release');
  await desk.terminal().start(['claude-safe', '-c', pluginThatHoldsQueue(desk, release)]);
  await desk.logged('a brief was given');
  desk.write(join(desk.project, 'go'), '');
  await until('it to end', async () => (await desk.json('tasks'))[0].status === 'failed');
  desk.write(release, '');
  const { last } = await desk.model.turn(({ last }) => last.includes('A background command has ended'));
  expect(last).toContain('failed, exit code 3');
});

it('names a task of that notice that was not kept', async () => {
  const desk = await openDesk({
    settings: { permissions: { allow: ['Bash', 'Monitor'] } },
    script: inOrder(
      call('ToolSearch', { query: 'select:Monitor' }),
      call('Monitor', { description: 'logs', command: 'tail -f /dev/null', timeout_ms: 300_000 }),
      BUILD,
      say('Started.'),
    ),
  });
  const terminal = await desk.launch();
  await terminal.enter('my request');
  await desk.recorded('Started.');
  await desk.killBoth();
  const [monitor] = await desk.json('tasks');
  const again = await desk.launch('--continue');
  await again.see('no recorded end');
  expect(again.text()).toContain(`Task ${monitor.id} has no recorded end`);
});
