import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  background,
  briefIn,
  CURRENT,
  FULL_CONTEXT,
  inOrder,
  OLDEST,
  openDesk,
  pinnedClaude,
  readText,
  safeTool,
  say,
  textsUnder,
  together,
  WIDE,
} from '../rig/index.ts';

const ourTools = (names) =>
  names.filter((name) => name.startsWith('mcp__plugin_safe_')).map((name) => name.split('__')[2]);

it('keeps a limited agent to its own session', () => playLimitedAgent('claude-safe'));
it('keeps a limited agent to its own session after enable', WIDE, () => playLimitedAgent('claude'));

async function playLimitedAgent(program) {
  const desk = await openDesk();
  if (program === 'claude') await desk.json('enable');
  const { id } = await desk.json('tasks', 'run', 'sleep 601');
  await desk.print(
    'the xylophone secret',
    safeTool('checkpoint', { task: 'xylophone', nextAction: 'tune it' }),
    say('ok'),
  );
  const [{ sessionId: other }] = await desk.json('sessions');

  const stream = ['--output-format=stream-json', '--verbose'];
  const none = await desk.run([program, '-p', 'go', '--resume', other, ...stream, '--tools', '']);
  expect(JSON.parse(none.stdout.split('\n')[0]).tools).toEqual([]);
  expect(readText(desk.transcripts()[0])).toContain('claude-safe brief, written');
  expect(readText(desk.transcripts()[0])).not.toContain('The recall tool');

  const before = desk.model.turns.length;
  desk.model.script = inOrder(
    background('echo my-own'),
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
  expect(turns[2].last).toMatch(/my-own.*This session has no background command or report/s);
  expect(briefIn(turns.at(-1))).toContain('my marimba');
  expect(turns.map(({ all }) => all).join()).not.toMatch(/xylophone|sleep 601/);
  expect((await desk.json('tasks')).find((task) => task.id === id).status).toBe('running');
}

it('holds a background session to its list of tools', WIDE, async () => {
  const desk = await openDesk();
  const { id } = await desk.json('tasks', 'run', 'sleep 601');
  desk.model.script = inOrder(safeTool('task_stop', { id }), say('done'));
  await desk.safe('--bg', 'go', '--tools', 'Read');
  await desk.recorded('"done"');
  expect(desk.model.turns.at(-1).all).toContain('This session has no background command or report');
  expect(desk.model.turns.at(-1).all).not.toContain('sleep 601');
});

for (const [program, version, options] of [
  ['claude-safe', CURRENT, {}],
  ['claude-safe', OLDEST, WIDE],
  ['claude', CURRENT, WIDE],
])
  it(
    `runs our tools, and the user's prefix, when ${program} on ${version} gives servers few variables`,
    options,
    async () => {
      const desk = await openDesk({ version, env: { CLAUDE_CODE_MCP_ALLOWLIST_ENV: '1' } });
      const prefix = desk.write(join(desk.root, 'theirs'), '#!/bin/sh\nTHEIRS=yes exec bash -c "$1"\n', 0o755);
      const server = desk.write(join(desk.root, 'server'), '#!/bin/sh\necho "<$THEIRS>" >"$HOME/server.log"\n', 0o755);
      Object.assign(desk.env, { XDG_STATE_HOME: join(desk.root, 'state'), CLAUDE_CODE_SHELL_PREFIX: prefix });
      if (program === 'claude') await desk.json('enable');
      await desk.json('tasks', 'run', 'echo from-the-registry');
      desk.model.script = inOrder(safeTool('task_list'), say('done'));
      await desk.run([
        program,
        '-p',
        'go',
        '--mcp-config',
        JSON.stringify({ mcpServers: { mine: { command: server } } }),
      ]);
      expect(desk.model.turns.at(-1).last).toContain('from-the-registry');
      expect(readText(join(desk.home, 'server.log'))).toBe('<yes>\n');
    },
  );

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
