import { readdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { background, bash, briefIn, FULL_CONTEXT, inOrder, openDesk, say, until } from '../rig/index.ts';

it('protects a Claude Code that has only our plugin, with no terminal, and ends with it', async () => {
  const desk = await openDesk();
  await desk.print('a launch, for its plugin');
  desk.model.script = inOrder(background('echo kept'), bash('true', FULL_CONTEXT), say('done'));
  await desk.run(['claude', '-p', 'my request', `--plugin-dir=${desk.plugins}/${readdirSync(desk.plugins)[0]}`]);
  await until('the supervisor to end', () => desk.processes().length === 0);
  expect(readdirSync(desk.tmp).filter((name) => name.startsWith('claude-safe'))).toEqual([]);
  expect(briefIn(await desk.model.afterCompaction())).toContain('my request');
  expect((await desk.json('snapshots')).map(({ reason }) => reason)).toEqual(['pre-compact', 'session-end']);
  expect(await desk.json('tasks')).toMatchObject([{ kept: true, exitCode: 0 }]);
});
