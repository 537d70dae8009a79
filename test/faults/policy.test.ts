import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  background,
  briefIn,
  canMount,
  inOrder,
  OVERLOADED,
  openDesk,
  PRIVATE_MOUNTS,
  safeTool,
  say,
  until,
} from '../rig/index.ts';

const NO_MODULES = { pluginConfigs: { 'cc-plugin-sec-default@builtin': { options: { allowManagedModsOnly: true } } } };

function underPolicy(desk, policy, ...argv) {
  desk.write(join(desk.root, 'etc/claude-code/managed-settings.json'), policy);
  return [...PRIVATE_MOUNTS, 'sh', '-c', 'mount --bind "$0" /etc && exec "$@"', join(desk.root, 'etc'), ...argv];
}

it.skipIf(!canMount)('runs without the plugin where policy forbids it, and says so', async () => {
  const desk = await openDesk({ script: () => say('ok') });
  const run = (...argv) => desk.run(underPolicy(desk, { disableSideloadFlags: true }, ...argv));
  expect((await run('claude', '--plugin-dir=.', '-p', 'go')).exitCode).toBe(1);
  expect(await run('claude-safe', '-p', 'go')).toMatchObject({
    stdout: 'ok',
    stderr: expect.stringContaining('hooks were off (disableSideloadFlags in'),
  });
  expect(await desk.json('snapshots')).toHaveLength(1);
});

it.skipIf(!canMount).each([
  ['some policy', { cleanupPeriodDays: 30 }, true],
  ['a policy against modules', NO_MODULES, false],
])('keeps commands and compacts on request under %s', async (_, policy, hasModule) => {
  const desk = await openDesk({
    script: inOrder(say('Ready.'), background('sleep 600'), safeTool('compact'), say('Pausing.'), say('Resumed.')),
  });
  const terminal = desk.terminal();
  await terminal.launch(underPolicy(desk, policy, 'claude-safe'));
  await until('our tools to connect', () => desk.toolConnections() > 0);
  await terminal.enter('hello');
  await terminal.see('Ready.');
  await terminal.enter('go');
  await terminal.see('Resumed.');
  const [task] = await desk.json('tasks');
  expect(task.kept).toBe(true);
  expect(briefIn(desk.model.turns.at(-1))).toContain(task.id);
  expect((await desk.json('status')).hooks.hasModule).toBe(hasModule);
});

it.skipIf(!canMount)('leaves retries to a policy that sets their number', async () => {
  const desk = await openDesk({ script: inOrder(...Array(4).fill(OVERLOADED)) });
  const policy = { env: { CLAUDE_CODE_MAX_RETRIES: '20' } };
  const { stdout } = await desk.run(underPolicy(desk, policy, 'claude-safe', '--keep-going', '-p', 'go'));
  expect(stdout).toContain('529');
});
