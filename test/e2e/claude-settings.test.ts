// Variables and settings of Claude Code that change where it keeps things, or what it loads.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { bash, FULL_CONTEXT, inOrder, openDesk, readText, safeTool, say, WIDE } from '../rig/index.ts';

it.each([
  [
    'a project dir with a name of its own',
    (desk) =>
      Object.assign(desk.env, { CLAUDE_CONFIG_DIR: join(desk.home, '.claude'), CLAUDE_CODE_PROJECT_DIR_NAME: 'work' }),
  ],
  [
    "a configuration folder that the user's settings name",
    (desk) =>
      desk.write(join(desk.home, '.claude/settings.json'), { env: { CLAUDE_CONFIG_DIR: join(desk.home, 'other') } }),
  ],
])('finds the transcripts in %s', async (_, setUp) => {
  const desk = await openDesk();
  setUp(desk);
  await desk.print('the older one');
  const { sessionId, health } = await desk.json('status');
  expect(health).toBe('ok');
  const { path } = await desk.json('restore', sessionId);
  await desk.run(['claude', '-p', 'the newer one']);
  rmSync(path);
  expect((await desk.print(['-c', 'go on'])).stderr).toBe('');
  expect(desk.model.turns.at(-1).all).toContain('the newer one');
});

it.each(['CLAUDE_CODE_SIMPLE', 'CLAUDE_CODE_SAFE_MODE'])('passes no plugin under %s, and names it', async (name) => {
  const desk = await openDesk({ env: { [name]: '1' } });
  expect((await desk.print('go', say('ok'))).stderr).toMatch(
    new RegExp(`^claude-safe: Our hooks were off \\(${name}\\)`),
  );
});

it('takes a transcript that Claude Code has trimmed on request for whole', WIDE, async () => {
  const desk = await openDesk({ env: { CLAUDE_CODE_TRANSCRIPT_LOCAL_GC: '1' } });
  const long = { blocks: [...say('word '.repeat(600_000)).blocks, ...bash('true').blocks] };
  const { stderr } = await desk.print('my request', long, long, bash('true', FULL_CONTEXT), bash('true'), say('ok'));
  expect(readText(desk.transcripts()[0]).length).toBeLessThan(1e6);
  expect([stderr, (await desk.json('status')).health]).toEqual(['', 'ok']);
  expect(await desk.json('search', '"my request"')).not.toEqual([]);
});

it('does not promise the agent a compaction under DISABLE_COMPACT', async () => {
  const desk = await openDesk({
    env: { DISABLE_COMPACT: '1' },
    script: inOrder(safeTool('compact'), say('Going on.')),
  });
  const terminal = await desk.launchWithTools();
  await terminal.enter('go');
  await terminal.see('Going on.');
  expect(desk.model.turns[1].last).toContain('unavailable because DISABLE_COMPACT is set');
});
