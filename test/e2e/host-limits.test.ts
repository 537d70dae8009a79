import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import {
  background,
  briefIn,
  CURRENT,
  FULL_CONTEXT,
  inOrder,
  OLDEST,
  openDesk,
  pinnedClaude,
  safeTool,
  say,
  textsUnder,
  together,
} from '../rig/index.ts';

const ourTools = (names) =>
  names.filter((name) => name.startsWith('mcp__plugin_safe_')).map((name) => name.split('__')[2]);

it.each(['claude-safe', 'claude'])('keeps a limited agent of %s to its own session', async (program) => {
  const desk = await openDesk();
  if (program === 'claude') await desk.json('enable');
  const { id } = await desk.json('tasks', 'run', 'sleep 601');
  await desk.print(
    'the xylophone secret',
    safeTool('checkpoint', { task: 'xylophone', nextAction: 'tune it' }),
    say('ok'),
  );
  const [{ sessionId: other }] = await desk.json('sessions');

  const none = await desk.run([program, '-p', 'go', '--output-format=stream-json', '--verbose', '--tools', '']);
  expect(JSON.parse(none.stdout.split('\n')[0]).tools).toEqual([]);

  const before = desk.model.turns.length;
  desk.model.script = inOrder(
    background('sleep 2'),
    together(
      safeTool('recall', { query: 'secret' }),
      safeTool('recall', { at: `${other}/` }),
      safeTool('recall'),
      safeTool('task_list'),
      safeTool('task_output', { id: 'none' }),
      safeTool('task_stop', { id }),
    ),
    safeTool('recall', { query: 'marimba' }, FULL_CONTEXT),
    say('done'),
  );
  await desk.run([program, '-p', 'my marimba', '--tools', 'Bash']);
  const turns = desk.model.turns.slice(before);
  expect(ourTools(turns.at(-1).tools).sort()).toEqual([
    'checkpoint',
    'recall',
    'task_list',
    'task_output',
    'task_stop',
    'task_wait',
  ]);
  expect(turns[2].last).toMatch(/sleep 2.*This session has no task/s);
  expect(briefIn(await desk.model.afterCompaction())).toContain('my marimba');
  expect(turns.map(({ all }) => all).join()).not.toMatch(/xylophone|sleep 601/);
  expect((await desk.json('tasks')).find((task) => task.id === id).status).toBe('running');
});

describe.each([
  ['claude-safe', CURRENT],
  ['claude-safe', OLDEST],
  ['claude', CURRENT],
])('%s on %s', (program, version) => {
  it('has working tools when MCP servers get only a few variables', async () => {
    const desk = await openDesk({ version, env: { CLAUDE_CODE_MCP_ALLOWLIST_ENV: '1' } });
    desk.env.XDG_STATE_HOME = join(desk.root, 'state');
    if (program === 'claude') await desk.json('enable');
    await desk.json('tasks', 'run', 'echo from-the-registry');
    desk.model.script = inOrder(safeTool('task_list'), say('done'));
    await desk.run([program, '-p', 'go']);
    expect(desk.model.turns.at(-1).last).toContain('from-the-registry');
  });
});

it('runs the Claude Code that an editor names, through a wrapper that needs no Node on PATH', async () => {
  const desk = await openDesk({ version: OLDEST, script: inOrder(say('From the editor.')) });
  const wrapper = (await desk.safe('wrapper')).stdout;
  const bundled = join(desk.root, 'extension/claude');
  desk.write(join(desk.root, 'extension/package.json'), {});
  symlinkSync(pinnedClaude(CURRENT), bundled);
  rmSync(join(desk.bin, 'node'));
  const inEditor = (...args) => desk.run([wrapper, bundled, ...args], { env: { PATH: desk.bin } });

  expect((await inEditor('--version')).stdout).toBe(`${CURRENT} (Claude Code)`);
  expect((await inEditor('mcp', 'list')).stdout).toContain('No MCP servers');
  expect(desk.model.turns).toEqual([]);
  expect((await inEditor('-p', 'go')).stdout).toBe('From the editor.');
  expect(textsUnder(desk.backups, /main-1\.jsonl$/).join()).toMatch(
    new RegExp(`From the editor.*"version":"${CURRENT}"`),
  );
});
