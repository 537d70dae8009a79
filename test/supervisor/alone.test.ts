import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { installPlugin } from '../../src/claude/hooks/plugin.ts';
import {
  background,
  bash,
  briefIn,
  CURRENT,
  FULL_CONTEXT,
  inOrder,
  openDesk,
  PROJECT_ROOT,
  say,
} from '../rig/index.ts';

it('protects a Claude Code that is not its child, with no terminal, and ends with it', async () => {
  const desk = await openDesk({ script: inOrder(background('echo kept'), bash('true', FULL_CONTEXT), say('done')) });
  const dir = join(desk.tmp, 'claude-safe-alone');
  const { dir: plugin, prefix } = installPlugin(desk.plugins, { version: CURRENT, moduleReportsTools: false });
  const wait = 'until [ -S "$CLAUDE_SAFE_RUN_DIR/socket" ]; do sleep 0.05; done; exec "$@"';
  const env = { CLAUDE_SAFE_RUN_DIR: dir, CLAUDE_CODE_SHELL_PREFIX: prefix };
  const claude = desk.run(['sh', '-c', wait, 'sh', 'claude', '-p', 'my request', `--plugin-dir=${plugin}`], { env });
  const supervisor = await desk.run(['node', join(PROJECT_ROOT, 'dist/supervisor.cjs'), dir, String(claude.pid)]);
  expect([supervisor.exitCode, (await claude).exitCode, existsSync(dir)]).toEqual([0, 0, false]);
  expect(briefIn(await desk.model.afterCompaction())).toContain('my request');
  expect((await desk.json('snapshots')).map(({ reason }) => reason)).toEqual(['pre-compact', 'session-end']);
  expect(await desk.json('tasks')).toMatchObject([{ kept: true, exitCode: 0 }]);
});
