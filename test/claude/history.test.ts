import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, expect, it, vi } from 'vitest';
import { describeInvocation } from '../../src/claude/cli/arguments.ts';
import { asksForNoHistory } from '../../src/claude/cli/history.ts';
import { CURRENT, OLDEST, scratchDir } from '../rig/index.ts';

const skip = (value) => ({ env: { CLAUDE_CODE_SKIP_PROMPT_HISTORY: value } });

afterEach(() => vi.unstubAllEnvs());

it.each([
  ['nothing', {}, false],
  ['the flag', { args: ['-p', '--no-session-persistence'] }, true],
  ['the variable', { variable: 'Yes' }, true],
  ['the variable set to 0', { variable: '0' }, false],
  ["a number in the user's settings", { user: skip(1) }, true],
  ['settings that turn the variable off', { variable: '1', user: skip('0') }, false],
  ["the project's settings", { user: skip('0'), project: skip('1') }, true],
  ['settings that Claude Code does not read', { project: skip('1'), args: ['--setting-sources', 'user'] }, false],
  ['--settings', { project: skip('0'), args: ['--settings', JSON.stringify(skip('1'))] }, true],
  ['zero days on a version that accepts them', { user: { cleanupPeriodDays: 0 }, version: OLDEST }, true],
  ['zero days on a version that refuses them', { user: { cleanupPeriodDays: 0 } }, false],
])('tells whether no history is asked for by %s', async (_, given, expected) => {
  const { args = [], variable, user = {}, project = {}, version = CURRENT } = given;
  const cwd = scratchDir();
  vi.spyOn(process, 'cwd').mockReturnValue(cwd);
  vi.stubEnv('CLAUDE_CODE_SKIP_PROMPT_HISTORY', variable);
  for (const [dir, settings] of [
    [homedir(), user],
    [cwd, project],
  ]) {
    const path = join(dir, '.claude/settings.json');
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, JSON.stringify(settings));
  }
  expect(await asksForNoHistory(describeInvocation(args), version)).toBe(expected);
});
