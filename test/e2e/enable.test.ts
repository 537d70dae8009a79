// Plain `claude`, protected through the link that `enable` makes.

import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, lstatSync, mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import {
  background,
  bash,
  briefIn,
  FULL_CONTEXT,
  fetchPinned,
  inOrder,
  kill,
  OLDEST,
  openDesk,
  PROJECT_ROOT,
  pinnedClaude,
  readText,
  safeTool,
  say,
  textsUnder,
  until,
  WIDE,
} from '../rig/index.ts';

/** This release loads the plugin through the link, but does not tell a hook which process it belongs to. */
const LOADS_LINK_WITHOUT_PID = '2.1.186';
const STREAM = ['--output-format=stream-json', '--verbose'];
const linkOf = (desk) => join(desk.home, '.claude/skills/safe');
const hasLink = (desk) => lstatSync(linkOf(desk), { throwIfNoEntry: false }) !== undefined;
const saved = (dir) => textsUnder(dir, /main-\d+\.jsonl$/).join();
const messagesOf = ({ stdout }) => stdout.split('\n').map((line) => JSON.parse(line));
const ourPlugins = ({ plugins }) => plugins.filter(({ name }) => name.startsWith('safe'));

/** Enables a copy of the package and of Node. Resolves to a function that moves both, and returns their new folder. */
async function enableFromCopy(desk) {
  const [before, after] = ['v1', 'v2'].map((name) => join(desk.root, name));
  for (const name of ['bin', 'config', 'dist', 'package.json'])
    cpSync(join(PROJECT_ROOT, name), join(before, name), { recursive: true });
  // Node names itself by its real path, which a hard link has of its own.
  if (spawnSync('ln', [process.execPath, join(before, 'node')]).status !== 0)
    cpSync(process.execPath, join(before, 'node'));
  expect((await desk.run([join(before, 'node'), join(before, 'bin/claude-safe.js'), 'enable'])).exitCode).toBe(0);
  return () => {
    renameSync(before, after);
    rmSync(join(desk.bin, 'claude-safe'));
    symlinkSync(join(after, 'bin/claude-safe.js'), join(desk.bin, 'claude-safe'));
    return after;
  };
}

function plainPrint(desk, args, ...steps) {
  desk.model.script = inOrder(...steps);
  return desk.run(['claude', '-p', ...[args].flat()]);
}

it('protects plain claude in a terminal, and leaves an open session alone when it is disabled', async () => {
  const desk = await openDesk();
  const settingsBefore = readText(join(desk.home, '.claude/settings.json'));
  expect((await desk.safe('enable')).stdout).toMatch(/^Enabled\..*recording.*resume.*--keep-going/s);
  desk.model.script = inOrder(
    background('sleep 601'),
    bash('echo id=$CLAUDE_SESSION_ID', FULL_CONTEXT),
    safeTool('task_list'),
    say('First done.'),
  );
  const terminal = desk.terminal();
  await terminal.launch(['claude']);
  await terminal.enter('the first request');
  await terminal.see('First done.');
  const status = await desk.json('status');
  expect(status).toMatchObject({ live: true, background: false, snapshots: 1, hooks: { hasModule: true } });
  expect(desk.model.turns.some(({ last }) => last.includes(`id=${status.sessionId}`))).toBe(true);
  expect(briefIn(await desk.model.afterCompaction())).toContain('the first request');
  expect(desk.model.turns.at(-1).last).toContain('sleep 601');

  expect(await desk.json('disable')).toMatchObject({ wasEnabled: true, openSessions: 1 });
  const [init] = messagesOf(await plainPrint(desk, ['unprotected', ...STREAM], say('Plain.')));
  expect([ourPlugins(init), init.plugin_errors]).toEqual([[], undefined]);
  desk.model.script = inOrder(background('sleep 602'), say('Second done.'));
  await terminal.enter('the second request');
  await terminal.see('Second done.');
  expect(terminal.text()).not.toMatch(/hook (failed|error)|unloaded/);
  await terminal.quit();
  expect(terminal.text()).toMatch(/claude-safe: 2 background commands are still running/);
  expect(terminal.text()).not.toContain('failed');
  expect(await desk.json('tasks')).toMatchObject(Array(2).fill({ status: 'running', kept: true }));
  await until('the link to go', () => !hasLink(desk));
  expect(saved(desk.backups)).toContain('Second done.');
  expect(saved(desk.backups)).not.toContain('Plain.');

  await desk.json('enable');
  await terminal.launch(['claude', '--resume', status.sessionId]);
  desk.model.script = inOrder(say('Third done.'));
  await terminal.enter('the third request');
  await terminal.see('Third done.');
  expect(desk.model.turns.at(-1).all).toContain('is still running under claude-safe');
  expect(desk.model.turns.at(-1).all).not.toContain('<status>stopped');
  rmSync(linkOf(desk));
  await terminal.quit();
  await until('the supervisor to end', () => !desk.processes().some(({ command }) => command.includes('supervisor')));
  expect(hasLink(desk)).toBe(false);
  expect(readText(join(desk.home, '.claude/settings.json'))).toBe(settingsBefore);
});

it('has saved the last reply when claude -p exits, reads the settings anew, and loads once under the launcher', async () => {
  const desk = await openDesk();
  await desk.json('enable');
  const elsewhere = join(desk.root, 'elsewhere');
  desk.write(join(desk.home, '.config/claude-safe/config.json'), { backupDir: elsewhere });
  desk.write(join(desk.project, '.claude/settings.json'), {
    env: { CLAUDE_SAFE_BACKUP_DIR: join(desk.root, 'theirs') },
  });
  // A container that stops with Claude Code gives the supervisor no time of its own.
  desk.model.script = inOrder(say('The last reply.'));
  const running = desk.run(['claude', '-p', 'go', ...STREAM]);
  const { supervisor } = await desk.liveRun();
  const result = await running;
  kill(supervisor.pid);
  expect(saved(elsewhere)).toContain('The last reply.');
  expect((await desk.json('snapshots'))[0]).toMatchObject({ reason: 'session-end' });
  expect(result.stderr).toBe('');
  expect(messagesOf(result).map(({ subtype, type }) => subtype ?? type)).toEqual(['init', 'assistant', 'success']);

  const chosen = join(desk.root, 'chosen');
  const launched = await desk.print(
    ['go', '--backup-dir', chosen, '--no-keep-tasks', ...STREAM],
    background('true'),
    safeTool('recall', { query: 'go' }),
    say('Launched.'),
  );
  const [init] = messagesOf(launched);
  expect([ourPlugins(init).length, init.plugin_errors, launched.stderr]).toEqual([1, undefined, '']);
  expect(saved(chosen)).toContain('Recalled from the saved history');
  expect(saved(elsewhere)).not.toContain('Launched.');
  expect(await desk.json('tasks')).toMatchObject([{ kept: false }]);

  // Claude Code then does not look in the skills folder, so the launcher brings its own copy.
  const [alone] = messagesOf(await desk.print(['go', '--setting-sources=project', ...STREAM], say('Alone.')));
  expect([ourPlugins(alone), alone.plugin_errors]).toMatchObject([[{ source: 'safe@inline' }], undefined]);

  desk.write(join(desk.home, '.config/claude-safe/config.json'), { keepTask: true });
  const misspelt = await plainPrint(desk, 'go', say('With a mistake.'));
  expect(misspelt).toMatchObject({ exitCode: 0, stdout: 'With a mistake.' });
  expect(misspelt.stderr).toMatch(/claude-safe: .*keepTask.*defaults/s);
  expect(saved(desk.backups)).toContain('With a mistake.');
});

it('follows an upgrade that moves Node and the package, and says once in each session that they are gone', async () => {
  const desk = await openDesk();
  const upgrade = await enableFromCopy(desk);
  const after = upgrade();
  const upgraded = await plainPrint(desk, 'go', safeTool('task_list'), say('After the upgrade.'));
  expect(upgraded.stderr).toBe('');
  expect(desk.model.turns.at(-1).last).toContain('There are no background commands');
  expect(saved(desk.backups)).toContain('After the upgrade.');
  expect(readText(join(linkOf(desk), 'locate'))).toContain(after);

  rmSync(after, { recursive: true });
  const gone = /nothing of this session is saved.*claude-safe enable.*rm .*skills\/safe/s;
  const printed = await plainPrint(desk, 'go', bash('echo $((1+1))'), say('Unsaved.'));
  expect(printed).toMatchObject({ exitCode: 0, stdout: 'Unsaved.', stderr: expect.stringMatching(gone) });
  const terminal = desk.terminal();
  await terminal.launch(['claude']);
  for (const reply of ['One.', 'Two.']) {
    desk.model.script = inOrder(say(reply));
    await terminal.enter('go');
    await terminal.see(reply);
  }
  expect(terminal.text()).toMatch(gone);
  expect(terminal.text().split('nothing of this session')).toHaveLength(2);
});

it('goes on keeping the commands of an open session, without a warning, after such an upgrade', WIDE, async () => {
  const desk = await openDesk({ script: inOrder(say('Before.')) });
  const upgrade = await enableFromCopy(desk);
  const terminal = desk.terminal();
  await terminal.launch(['claude']);
  await terminal.enter('go');
  await terminal.see('Before.');
  const { sessionId } = await desk.liveRun();
  upgrade();
  // Another session replaces the plugin that the open one has loaded.
  await plainPrint(desk, 'go', say('Elsewhere.'));
  desk.model.script = inOrder(background('sleep 601'), safeTool('task_list', {}, FULL_CONTEXT), say('After.'));
  await terminal.enter('go on');
  await terminal.see('After.');
  expect(briefIn(await desk.model.afterCompaction())).toContain('sleep 601');
  expect(await desk.json('tasks')).toMatchObject([{ sessionId, kept: true }]);
  expect(textsUnder(join(desk.state, 'logs')).join()).not.toMatch(/is gone|Not protected/);
});

it("protects background sessions, with the launcher's flags where it started them", WIDE, async () => {
  const desk = await openDesk();
  await desk.json('enable');
  const chosen = join(desk.root, 'chosen');
  for (const [dir, ...command] of [
    [desk.backups, 'claude'],
    [chosen, 'claude-safe', '--backup-dir', chosen],
  ]) {
    const reply = `Started by ${command[0]}.`;
    desk.model.script = inOrder(safeTool('task_list'), say(reply));
    await desk.run([...command, '--bg', 'go']);
    await until('the backup', () => saved(dir).includes(reply));
    expect(desk.model.turns.at(-1).last).toContain('There are no background commands');
  }
  expect(await desk.json('sessions')).toMatchObject(Array(2).fill({ background: true }));
  expect(saved(desk.backups)).not.toContain('by claude-safe');
});

it('says once, in a Claude Code too old for it, that nothing is saved', WIDE, async () => {
  const desk = await openDesk();
  await desk.json('enable');
  await fetchPinned(LOADS_LINK_WITHOUT_PID);
  const terminal = desk.terminal();
  await terminal.launch([pinnedClaude(LOADS_LINK_WITHOUT_PID)]);
  for (const reply of ['One.', 'Two.']) {
    desk.model.script = inOrder(say(reply));
    await terminal.enter('go');
    await terminal.see(reply);
  }
  expect(terminal.text().split('This Claude Code is too old')).toHaveLength(2);
});

it('says in check whether it is on and works', WIDE, async () => {
  const desk = await openDesk();
  const finding = async () =>
    JSON.parse((await desk.safe('check', '--json')).stdout).find(({ name }) => name === 'enable');
  await desk.json('enable');
  expect(await finding()).toMatchObject({ state: 'ok', detail: expect.stringMatching(/^on/) });
  rmSync(join(desk.plugins, '..'), { recursive: true });
  expect(await finding()).toMatchObject({ state: 'problem', cure: 'Run: claude-safe enable' });
  expect(await desk.json('disable')).toMatchObject({ wasEnabled: true, openSessions: 0 });
  expect(hasLink(desk)).toBe(false);
});

describe('enable refuses', () => {
  const policy = (settings) => (desk) => desk.write(join(desk.home, '.claude/remote-settings.json'), settings);
  const unreadablePolicy = (desk) => {
    renameSync(join(desk.bin, 'claude'), join(desk.bin, 'real'));
    const flag = `--managed-settings '{"strictKnownMarketplaces":[]}'`;
    desk.write(join(desk.bin, 'claude'), `#!/bin/sh\nexec ${desk.bin}/real "$@" ${flag}\n`, 0o755);
  };
  it.each([
    [
      'an old release',
      { version: OLDEST },
      () => {},
      /needs Claude Code 2\.1\.\d+ or later, and this is 2\.1\.59.*claude update/s,
    ],
    ['hooks that are off', { settings: { disableAllHooks: true } }, () => {}, /disableAllHooks in .*settings\.json/],
    [
      'a list of marketplaces',
      {},
      policy({ strictKnownMarketplaces: [] }),
      /strictKnownMarketplaces in .*administrator/s,
    ],
    ['a policy that is in no file', {}, unreadablePolicy, /did not load our plugin.*policy/s],
    [
      'a plugin that is turned off',
      { settings: { enabledPlugins: { 'safe@skills-dir': false } } },
      () => {},
      /claude plugin enable/,
    ],
  ])('under %s', async (_, options, arrange, message) => {
    const desk = await openDesk(options);
    arrange(desk);
    expect(await desk.safe('enable')).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(message) });
    expect(hasLink(desk)).toBe(false);
  });

  it("a flag that it cannot remember, and a user's own skill of that name, which disable spares too", async () => {
    const desk = await openDesk();
    expect(await desk.safe('enable', '--keep-going')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('config.json'),
    });
    mkdirSync(linkOf(desk), { recursive: true });
    const skill = desk.write(join(linkOf(desk), 'SKILL.md'), 'mine');
    expect(await desk.safe('enable')).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('Rename or remove'),
    });
    expect(await desk.json('disable')).toMatchObject({ wasEnabled: false });
    expect(existsSync(skill)).toBe(true);
  });
});
