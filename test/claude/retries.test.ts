import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { describeInvocation } from '../../src/claude/cli/arguments.ts';
import { RETRY_WAIT, retryVariables } from '../../src/claude/cli/retries.ts';
import { CURRENT } from '../rig/pinned.ts';

const OWN_RETRIES = JSON.stringify({ env: { CLAUDE_CODE_MAX_RETRIES: '20' } });
const variablesFor = (args = []) => retryVariables(CURRENT, describeInvocation(args), 1);

function write(name) {
  const path = join(homedir(), name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, OWN_RETRIES);
  return path;
}

beforeEach(() => void vi.spyOn(process, 'cwd').mockReturnValue(join(homedir(), 'app')));
afterEach(() => void vi.restoreAllMocks());

it('has Claude Code wait out an overload where the user has set nothing', async () => {
  expect(await variablesFor()).toMatchObject({ [RETRY_WAIT]: '3600000' });
});

it.each([
  ['settings.json', () => void write('.claude/settings.json')],
  ["the project's settings", () => void write('app/.claude/settings.json')],
  ['a file given to --settings', () => ['--settings', write('app/mine.json')]],
  ['the text given to --settings', () => [`--settings=${OWN_RETRIES}`]],
])('leaves retries to a user who has set their number in %s', async (_, setUp) => {
  expect(await variablesFor(setUp())).toEqual({});
});
