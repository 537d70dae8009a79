import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { loadSettings } from '../../src/settings/load.ts';
import { settingsSchema } from '../../src/settings/schema.ts';
import { explain } from '../../src/system/errors.ts';
import { PROJECT_ROOT, readJson } from '../rig/index.ts';

const CONFIG = '.config/claude-safe/config.json';
const CLAUDE = '.claude/settings.json';

afterEach(() => vi.unstubAllEnvs());

function load(files = {}, { flags = {}, warn = vi.fn() } = {}) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(homedir(), name)), { recursive: true });
    writeFileSync(join(homedir(), name), content);
  }
  return loadSettings(flags, warn);
}

it('has valid defaults, and a JSON schema that matches the code', async () => {
  expect(settingsSchema.parse(await load()).backupDir).toBe(join(homedir(), '.claude/task-backups'));
  const defaults = readJson(join(PROJECT_ROOT, 'config/defaults.json'));
  const schema = z.toJSONSchema(z.partial(z.extend(settingsSchema, { $schema: z.string() })), { target: 'draft-7' });
  for (const [key, value] of Object.entries(defaults)) schema.properties[key].default = value;
  await expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot('../../config/config.schema.json');
});

it('ranks flags over variables, over our file, over the block', async () => {
  vi.stubEnv('CLAUDE_SAFE_TEE', 'off');
  vi.stubEnv('CLAUDE_SAFE_CLEANUP_AFTER_DAYS', '3');
  vi.stubEnv('CLAUDE_SAFE_MARKERS', 'a-*, b-*');
  const files = {
    [CLAUDE]: JSON.stringify({
      model: 'x',
      taskOutputPersistence: { autoCleanup: true, cleanupAfterDays: 1, backupDir: '/block' },
    }),
    [CONFIG]: JSON.stringify({ $schema: 'x', cleanupAfterDays: 2, backupDir: '~/file/{session-id}' }),
  };
  const expected = {
    autoCleanup: true,
    backupDir: join(homedir(), 'file/{session-id}'),
    cleanupAfterDays: 3,
    markers: ['a-*', 'b-*'],
    tee: true,
  };
  expect(await load(files, { flags: { tee: true } })).toMatchObject(expected);
});

it.each([
  ['a BOM and CRLF', '\ufeff{\r\n"tee": false\r\n}\r\n'],
  ['comments and a trailing comma', '{ // off\n/* really */ "tee": false, }'],
  ['UTF-16', Buffer.from('\ufeff{"tee": false}', 'utf16le')],
  ['the block pasted in', '{"taskOutputPersistence": {"tee": false}}'],
])('reads a file with %s', async (_, content) => {
  expect((await load({ [CONFIG]: content })).tee).toBe(false);
});

it.each([
  [
    CONFIG,
    '{"cleanupAfterDays": "a week"}',
    /"cleanupAfterDays" in .*config.json must be a number from 0 to 36500, not "a week"/,
  ],
  [CONFIG, '{"backup_dir": "x"}', /"backup_dir" in .*config.json is not a setting\. Did you mean "backupDir"/],
  [CONFIG, '{"backupDir": "$NOT_SET/x"}', /starts with \$NOT_SET, which is not set/],
  [CONFIG, '[]', /config.json must be an object/],
  [
    CLAUDE,
    '{"taskOutputPersistence": {"enabled": "maybe"}}',
    /"enabled" in .*settings.json \(taskOutputPersistence\) must be true or false/,
  ],
  [CLAUDE, '{"taskOutputPersistance": {}}', /Did you mean "taskOutputPersistence"/],
  [CLAUDE, '{"taskOutputPersistence": {', /settings.json is not valid JSON/],
])('names what is wrong in %s: %s', async (name, content, message) => {
  expect(await load({ [name]: content }).catch(explain)).toMatch(message);
});

it.each([CONFIG, CLAUDE])('refuses an absurdly nested %s, and states the limit', async (name) => {
  const content = `{"taskOutputPersistence": {"markers": ${'['.repeat(1e5)}${']'.repeat(1e5)}}}`;
  expect(await load({ [name]: content }).catch(explain)).toMatch(/\.json is nested more than 100 levels deep/);
});

it("only warns of a broken file of Claude Code's that holds nothing of ours", async () => {
  const warn = vi.fn();
  expect((await load({ [CLAUDE]: '{"model": }' }, { warn })).enabled).toBe(true);
  expect(warn).toHaveBeenCalledWith(expect.stringContaining('settings.json is not valid JSON'));
});

it.each([
  [{ resume: 'Always', logLevel: ' DEBUG' }, () => ({ resume: 'always', logLevel: 'debug' })],
  [
    { cleanupAfterDays: '14', tee: 'false', enabled: 0, autoCleanup: 'Yes' },
    () => ({ cleanupAfterDays: 14, tee: false, enabled: false, autoCleanup: true }),
  ],
  [{ markers: 'A-*.{md,txt}, b' }, () => ({ markers: ['A-*.{md,txt}', 'b'] })],
  [{ backupDir: '$HOME/X/$not_a_variable' }, () => ({ backupDir: join(homedir(), 'X/$not_a_variable') })],
  [{ claudePath: `$\{HOME}/claude` }, () => ({ claudePath: join(homedir(), 'claude') })],
])('takes %j for what it plainly means', async (written, meant) => {
  expect(await load({ [CONFIG]: JSON.stringify(written) })).toMatchObject(meant());
});

it('takes a choice in any case', async () => {
  expect((await load({ [CONFIG]: '{ "resume": "Never" }' })).resume).toBe('never');
});
