import { hash } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { offerSavedFiles } from '../../src/launch/from-replica.ts';
import { addRecord } from '../../src/worktree/records.ts';
import { filesUnder, madeUpSession, openDesk } from '../rig/index.ts';

async function deskWithSessions(...texts) {
  const desk = await openDesk();
  const sessions = texts.map((text) => {
    const session = madeUpSession({ home: desk.home, cwd: desk.project });
    session.append(session.talk.user(text), session.talk.reply('Done.'));
    return session;
  });
  await desk.json('backup', '--all');
  const store = join(desk.root, 'store');
  expect((await desk.safe('replica', 'init', `file://${store}`)).stdout).toContain('Keep a copy of it somewhere else');
  expect((await desk.safe('replica', 'push', '--all')).stdout).toMatch(`Sent ${texts.length} session`);
  return { desk, store, sessions };
}

test('prune removes a last copy only if the replica proves to hold it, and pull brings it back', async () => {
  const { desk, store, sessions } = await deskWithSessions('whole \x1b[31m', 'damaged there', 'grown here');
  const [whole, damaged, grown] = sessions;
  const saved = readFileSync(whole.path, 'utf8');
  appendFileSync(filesUnder(join(store, damaged.id))[0], 'x');
  grown.append(grown.talk.user('more'));
  await desk.json('backup', grown.id);
  for (const { path } of sessions) rmSync(path);

  const { removed, kept } = await desk.json('prune', '--older-than', '1d');
  expect(removed.map(({ name }) => name)).toEqual([whole.id]);
  expect(kept.map(({ sessionId }) => sessionId).sort()).toEqual([damaged.id, grown.id].sort());
  expect(existsSync(whole.folder.path)).toBe(false);

  const listed = await desk.safe('replica', 'list');
  expect(listed.stdout).toMatch(new RegExp(`${whole.id.slice(0, 8)} .* whole\n.*is damaged`, 's'));
  expect(await desk.json('replica', 'pull', '--all')).toContainEqual(
    expect.objectContaining({ sessionId: whole.id, outcome: 'fetched' }),
  );
  expect(readFileSync(join(whole.folder.transcript, 'main-1.jsonl'), 'utf8')).toBe(saved);
});

test('push shows its progress in a terminal, and leaves only its result on the screen', async () => {
  const { desk, sessions } = await deskWithSessions('first');
  sessions[0].append(sessions[0].talk.user('more'));
  await desk.json('backup', '--all');
  const terminal = desk.terminal();
  let raw = '';
  terminal.shell.onData((data) => {
    raw += data;
  });
  await terminal.start('claude-safe replica push --all');
  await terminal.exited();
  expect(raw).toMatch(/Sending \[\.+\] 0%/);
  expect(terminal.screen()).toContain('Sent 1 session');
  expect(terminal.screen()).not.toContain('Sending');
});

test('backup --accept and purge name the command that deletes the old text from the replica', async () => {
  const { desk, store, sessions } = await deskWithSessions('my password is hunter2', 'another');
  const [masked, other] = sessions;
  writeFileSync(masked.path, readFileSync(masked.path, 'utf8').replace('hunter2', '*******'));
  expect((await desk.safe('backup', masked.id, '--accept')).stdout).toMatch(
    new RegExp(`replica still holds the old text.*\n +claude-safe replica rm ${masked.id}`),
  );
  await desk.json('replica', 'rm', masked.id.slice(0, 8));
  expect([existsSync(join(store, masked.id)), existsSync(masked.folder.manifest)]).toEqual([false, true]);

  const { stderr } = await desk.safe('purge', desk.project, '--yes');
  expect(stderr).toContain(`claude-safe replica rm ${other.id}`);
  expect(stderr).not.toContain(`replica rm ${masked.id}`);
  expect(await desk.json('replica', 'push', '--all')).toEqual([]);
});

test('files are offered only while the folder lacks them', async () => {
  const { folder } = madeUpSession();
  const root = mkdtempSync(join(homedir(), 'project-'));
  const file = { path: 'a.txt', type: 'file', mode: 0o644, sha256: hash('sha256', 'saved'), bytes: 5 };
  const state = { reason: 'a test', root: '/gone', head: null, branch: null, files: [file], deleted: [], leftOut: [] };
  const { id } = await addRecord(folder, 'states', { ...state, createdAt: new Date().toISOString() });
  expect(await offerSavedFiles(folder, root)).toMatch(new RegExp(`1 uncommitted file .* files restore ${id}$`));
  writeFileSync(join(root, 'a.txt'), 'other');
  expect(await offerSavedFiles(folder, root)).toContain(id);
  writeFileSync(join(root, 'a.txt'), 'saved');
  expect(await offerSavedFiles(folder, root)).toBeUndefined();
});

test('a store that never answers does not keep a local session from being resumed', async () => {
  const { desk, sessions } = await deskWithSessions('hello');
  const silent = createServer((socket) => socket.on('error', () => {}).resume()).listen(0, '127.0.0.1');
  await once(silent, 'listening');
  onTestFinished(() => void silent.close());
  const env = { CLAUDE_SAFE_REPLICA: 's3://bucket', AWS_ENDPOINT_URL: `http://127.0.0.1:${silent.address().port}` };
  const { stdout, stderr } = await desk.run(
    ['claude-safe', '-p', '--resume', sessions[0].id, '--no-session-persistence', 'go on'],
    { env },
  );
  expect([stdout, desk.processes()]).toEqual(['Nothing more.', []]);
  expect(stderr).toContain('was not fetched from the replica. The store did not answer within 3 s.');
});
