import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { bash, briefIn, inOrder, openDesk, safeTool, say, textsUnder } from '../rig/index.ts';

it('leaves nothing of a session that asks for no history, and still briefs its agent', async () => {
  const desk = await openDesk({
    env: { CLAUDE_CODE_SKIP_PROMPT_HISTORY: '1' },
    script: inOrder(
      safeTool('checkpoint', { task: 'SECRET task', nextAction: 'Run npm test' }),
      bash('true', { tokens: 995_000 }),
      say('SECRET reply'),
    ),
  });
  const terminal = await desk.launchWithTools();
  await terminal.enter('SECRET prompt');
  await terminal.see('SECRET reply');
  expect(briefIn(desk.model.turns.at(-1))).toContain('SECRET task');
  await terminal.idle();
  await terminal.enter('/clear');
  await desk.logged('entered a session', 2);
  expect(await terminal.quit()).toBe(0);

  expect(terminal.text()).not.toContain('claude-safe:');
  expect(desk.transcripts()).toEqual([]);
  const ours = [desk.backups, desk.state, desk.tmp, desk.project, join(desk.home, '.local/share')];
  expect(ours.flatMap((dir) => textsUnder(dir)).filter((text) => text.includes('SECRET'))).toEqual([]);
  expect(existsSync(desk.backups)).toBe(false);
});
