import { rmSync } from 'node:fs';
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

it('starts again without the plugin under a policy that we cannot read, and remembers that', async () => {
  const desk = await openDesk({ script: () => say('ok') });
  const policy = ['--managed-settings', '{"disableSideloadFlags":true}'];
  const refusal = 'is disabled by your organization';
  const print = (...args) => desk.run(['claude-safe', '-p', ...args], { input: 'a piped prompt' });

  const first = await print(...policy);
  expect(first).toMatchObject({
    exitCode: 0,
    stdout: 'ok',
    stderr: expect.stringContaining('The agent gets no brief'),
  });
  expect(desk.model.turns.map(({ last }) => last.includes('a piped prompt'))).toEqual([true]);
  expect(await desk.json('status')).toMatchObject({ health: 'ok', title: 'a piped prompt' });
  expect((await print(...policy)).stderr).toMatch(new RegExp(`^(?!.*${refusal}).*disableSideloadFlags`, 's'));

  rmSync(join(desk.state, 'cache'), { recursive: true });
  const terminal = await desk.launch(...policy);
  await terminal.enter('hello');
  await terminal.see('● ok');
  expect(await terminal.quit()).toBe(0);

  const mistake = await print('--no-such-flag');
  expect([mistake.exitCode, mistake.stderr.match(/unknown option/g).length]).toEqual([1, 1]);
  expect((await print()).stderr).toBe('');
});
