import { cpSync, existsSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  briefIn,
  fakeClaude,
  filesUnder,
  madeUpSession,
  openDesk,
  PROJECT_ROOT,
  readJson,
  readText,
  say,
} from '../rig/index.ts';

const LONG_AGO = new Date('2020-01-01');

function addSession(desk, prompt, cwd = desk.project) {
  const session = madeUpSession({ home: desk.home, cwd });
  const { talk } = session;
  session.append(
    talk.user(prompt),
    talk.call('1', 'Bash', { command: 'grep "rate\tlimit"' }),
    talk.result('1', 'Die Größe:\nRate "Limit" \x1b[2Jreached'),
    talk.reply('done'),
  );
  return session;
}

it('backs up existing sessions with a progress bar, and lists them for people', async () => {
  const desk = await openDesk();
  // Claude Code gives these two folders one name.
  const [first, second] = ['项目甲', '测试乙'].map((name) =>
    addSession(desk, `work in ${name}\x1b[31m`, join(desk.root, name)),
  );
  desk.write(join(first.cwd, 'file'), '');
  const terminal = desk.terminal();
  let raw = '';
  terminal.shell.onData((data) => {
    raw += data;
  });
  await terminal.start('claude-safe backup --all; NO_COLOR=1 claude-safe sessions --all');
  await terminal.exited();
  expect(raw).toMatch(/\[#+\.+\] 1\/2/);
  expect(raw.slice(raw.indexOf('SESSION'))).not.toContain('\x1b[3');
  expect(terminal.screen()).toMatch(
    new RegExp(`${first.id.slice(0, 8)} +finished +\\d+ (days|years?) +work in 项目甲 +.*项目甲\n +done`),
  );

  rmSync(second.path);
  expect((await desk.json('sessions', '--all')).map(({ health }) => health).sort()).toEqual(['missing', 'ok']);
  expect(JSON.parse((await desk.run(['claude-safe', 'status', '--json'], { cwd: first.cwd })).stdout).sessionId).toBe(
    first.id,
  );
  await terminal.start('claude-safe sessions --all');
  await terminal.exited();
  expect(raw).toContain('\x1b[31mmissing');
});

it('searches what was saved, in any backup folder used before, and shows text rather than JSON', async () => {
  const desk = await openDesk();
  const session = addSession(desk, 'hello');
  session.writeSide('tool-results/big.txt', 'a large GRÖSSE and größe');
  await desk.json('backup', '--backup-dir', 'elsewhere');
  rmSync(session.path);
  expect(await desk.json('search', '"limit rate"')).toEqual([]);
  expect(await desk.json('search', 'reached', 'rate')).toMatchObject([
    { sessionId: session.id, source: 'tool result', excerpt: 'Die Größe: Rate "Limit" reached' },
  ]);
  expect((await desk.json('search', 'GRÖßE')).map(({ source }) => source)).toEqual([
    'tool result',
    'tool-results/big.txt',
  ]);
  expect(await desk.json('search', 'parentUuid')).toEqual([]);
  expect(await desk.json('search', '.*')).toEqual([]);
});

it('finds a flipped byte, and leaves a newer format untouched', async () => {
  const desk = await openDesk();
  const { folder } = addSession(desk, 'hello');
  await desk.json('backup');
  expect(await desk.json('verify', '--all')).toMatchObject([{ ok: true }]);
  const copy = join(folder.transcript, 'main-1.jsonl');
  writeFileSync(copy, readFileSync(copy).fill('X', 99, 100));
  expect(await desk.safe('verify')).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining('main-1.jsonl does not match its saved hash'),
  });

  desk.write(folder.manifest, { ...readJson(folder.manifest), formatVersion: 2 });
  const contents = () => filesUnder(folder.path).map(readText);
  const before = contents();
  for (const command of ['backup', 'restore', 'prune', 'status']) {
    expect(await desk.safe(command, folder.sessionId)).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('newer than this claude-safe'),
    });
  }
  await desk.safe(fakeClaude(desk, ''), '--session-id', folder.sessionId);
  expect(contents()).toEqual(before);
});

it('cleans up by itself when a run starts', async () => {
  const desk = await openDesk();
  const { folder } = addSession(desk, 'hello');
  await desk.json('backup');
  const old = desk.write(join(folder.terminal, '20200101T000000Z-run-1.cast'), '');
  utimesSync(old, LONG_AGO, LONG_AGO);
  await desk.safe(fakeClaude(desk, ''));
  expect([old, folder.manifest].map(existsSync)).toEqual([false, true]);
});

it('only reads a folder that is named by its path', async () => {
  const desk = await openDesk();
  const { id, path, folder } = addSession(desk, 'hello');
  await desk.json('backup');
  const text = readText(path);
  const stick = join(desk.root, 'usb', id);
  cpSync(folder.path, stick, { recursive: true });
  utimesSync(desk.write(join(stick, 'terminal/20200101T000000Z-run-1.cast'), ''), LONG_AGO, LONG_AGO);
  for (const gone of [path, desk.backups]) rmSync(gone, { recursive: true });
  const state = () => filesUnder(stick).map((file) => [file, statSync(file).ctimeMs]);
  const before = state();

  await desk.json('restore', stick, '--to', 'copy.jsonl');
  expect([readText(join(desk.project, 'copy.jsonl')), await desk.json('sessions')]).toEqual([text, []]);
  await desk.json('restore', stick);
  await desk.json('prune');
  expect([readText(path), await desk.json('sessions')]).toMatchObject([text, [{ folder: folder.path, health: 'ok' }]]);
  expect(state()).toEqual(before);
  expect((await desk.safe('restore', '--repair')).stdout).toMatch(
    /^The transcript .* lacks nothing.*nothing to repair.*claude update.*--snapshot ID/s,
  );
});

it("counts a result's days from when an agent was first told of it", async () => {
  const desk = await openDesk();
  const { stdout: id } = await desk.run(['claude-safe', 'tasks', 'run', 'echo result'], {
    env: { CLAUDE_SESSION_ID: 'an-earlier-one' },
  });
  await desk.safe('tasks', 'wait', id);
  const record = join(desk.state, 'tasks', `${id}.json`);
  const age = (field) =>
    desk.write(record, { ...readJson(record), [field]: new Date(Date.now() - 8 * 86_400_000).toISOString() });
  age('endedAt');
  expect(await desk.json('prune')).toMatchObject({ removed: [] });
  await desk.print('go', say('ok'));
  expect(briefIn(desk.model.turns[0])).toContain(id);
  expect((await desk.safe('tasks', 'output', id)).stdout).toBe('result');
  age('reportedAt');
  expect(await desk.json('prune')).toMatchObject({ removed: [{ name: id }] });
});

it('can be recovered and synced by the recipes in docs/storage.md', async ({ skip }) => {
  const desk = await openDesk();
  const { id, path, folder } = addSession(desk, 'hello');
  await desk.json('backup');
  const [{ bytes, sha256 }] = await desk.json('snapshots');
  const recipe = (heading) =>
    /```sh\n(.*?)```/s.exec(readText(join(PROJECT_ROOT, 'docs/storage.md')).split(`## ${heading}`)[1])[1];
  const recovered = await desk.run([
    'sh',
    '-ec',
    recipe('Recovery without').replaceAll('SESSION_ID', id).replace('BYTES', bytes),
  ]);
  expect(recovered.stdout).toContain(`${sha256}  ${id}.jsonl`);
  expect(readText(join(folder.transcript, `${id}.jsonl`))).toBe(readText(path));

  skip(!existsSync('/usr/bin/rsync'), 'rsync is not installed');
  await desk.run(['sh', '-ec', recipe('Syncing').replace('host:', './')]);
  expect(await desk.json('verify', `./claude-backups/${id}`)).toMatchObject([{ ok: true, files: 1 }]);
});

it('lists many sessions and tasks as they are now, though it remembers them', async () => {
  const desk = await openDesk();
  const sessions = Array.from({ length: 60 }, (_, n) => addSession(desk, `request ${n}`));
  await desk.json('backup', '--all');
  const healths = async () =>
    Object.fromEntries(
      (await desk.json('sessions')).map(({ sessionId, health, snapshots }) => [sessionId, `${health} ${snapshots}`]),
    );
  const before = await healths();
  rmSync(sessions[0].path);
  sessions[1].append(sessions[1].talk.user('more'));
  await desk.json('backup', sessions[2].id);
  expect(await healths()).toEqual({
    ...before,
    [sessions[0].id]: 'missing 1',
    [sessions[1].id]: 'behind 1',
    [sessions[2].id]: 'ok 2',
  });

  const { id } = await desk.json('tasks', 'run', 'exit 3');
  await desk.safe('tasks', 'wait', id);
  const record = readJson(join(desk.state, 'tasks', `${id}.json`));
  for (let n = 0; n < 300; n++)
    desk.write(join(desk.state, 'tasks', `b${n}.json`), { ...record, key: `b${n}`, id: `b${n}`, reported: true });
  await desk.safe(fakeClaude(desk, ''));
  expect(existsSync(join(desk.state, 'cache/ended-tasks.json'))).toBe(true);
  const running = await desk.json('tasks', 'run', 'sleep 600');
  await desk.print('go on', say('ok'));
  expect(briefIn(desk.model.turns[0]).match(/(?<=^- )\w+/gm)).toEqual([running.id, id]);
});
