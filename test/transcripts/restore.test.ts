import { readFileSync, rmSync, statSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { sessionFolder } from '../../src/store/session-folder.ts';
import { readIndex } from '../../src/store/transcript-index.ts';
import { backUp } from '../../src/transcripts/backup.ts';
import { healthOf, isHeldBy, needsRestore } from '../../src/transcripts/health.ts';
import { restoreSession } from '../../src/transcripts/restore.ts';
import { verifyTranscript } from '../../src/transcripts/verify.ts';
import { conversation, filesUnder, madeUpSession, readText } from '../rig/index.ts';
import { savedSession, saveTemporaryFile } from './saved-session.ts';

it('puts back a swept transcript byte for byte, with a fresh time', async () => {
  const { path, text, restore, folder } = await savedSession();
  utimesSync(join(folder.transcript, 'main-1.jsonl'), 0, 0);
  rmSync(path);
  await restore();
  expect(readText(path)).toBe(text);
  expect(statSync(path).mtimeMs).toBeGreaterThan(Date.now() - 600_000);
});

it('links a conversation that began again to the end of the saved one', async () => {
  const { path, rows, text, restore } = await savedSession();
  const again = conversation();
  const later = [again.user('three'), again.reply('four')];
  writeFileSync(path, later.join(''));
  await restore();
  expect(readText(path)).toBe(text + later[0].replace('null', `"${JSON.parse(rows[2]).uuid}"`) + later[1]);
});

it('salvages the records around runs of NULs', async () => {
  const { path, text, talk, append, restore } = await savedSession();
  const [third, fourth] = [talk.user('three'), talk.reply('four')];
  append('\0'.repeat(500), third, fourth.trimEnd(), '\0'.repeat(700));
  await restore();
  expect(readText(path)).toBe(text + third + fourth);
});

it('prefers the good version of a side file that shrank', async () => {
  const session = await savedSession();
  const files = { 'tool-results/a.txt': 'the whole result', 'subagents/agent-a.jsonl': session.text };
  for (const [name, text] of Object.entries(files)) session.writeSide(name, text);
  await session.save();
  truncateSync(session.sidePath('tool-results/a.txt'), 3);
  truncateSync(session.sidePath('subagents/agent-a.jsonl'), session.rows[0].length);
  expect((await session.restore()).sideFiles).toBe(2);
  for (const [name, text] of Object.entries(files)) expect(readText(session.sidePath(name))).toBe(text);
});

it('does not bring back a file that was only a step in writing another', async () => {
  const session = await savedSession();
  const steps = ['.tmp.a6e71dcb', '.tmp.4242.1767225600000', '.0f3a.tmp', '.tmp-4242-0f3a', '.lock'].map(
    (ending) => `subagents/agent-a.meta.json${ending}`,
  );
  const lookalikes = ['tool-results/a.tmp.txt', 'workflows/b.tmp/result.json'];
  for (const name of [...steps, ...lookalikes]) session.writeSide(name, '{}');
  await session.save();
  for (const name of [...steps, ...lookalikes]) rmSync(session.sidePath(name));
  await session.restore();
  expect(filesUnder(session.sidePath('')).sort()).toEqual(lookalikes.map(session.sidePath));
});

it('does not bring back such a file from a backup of the first release either', async () => {
  const session = await savedSession();
  await saveTemporaryFile(session);
  await session.restore();
  expect(filesUnder(session.sidePath(''))).toEqual([]);
});

it('undoes a rollback that was never used, and respects one that was', async () => {
  const { path, text, talk, append, restore, save } = await savedSession();
  append(talk.boundary(), talk.user('a bad summary'));
  const compacted = readText(path);
  await restore({ snapshotId: '1' });
  expect(readText(path)).toBe(text);
  await restore();
  expect(readText(path)).toBe(compacted);

  await restore({ snapshotId: '1' });
  const next = talk.user('a better way');
  append(next);
  await save();
  rmSync(path);
  await restore();
  expect(readText(path)).toBe(text + next);
});

it('keeps the file that --to replaces', async () => {
  const { restore, cwd } = await savedSession();
  const to = join(cwd, 'notes.txt');
  writeFileSync(to, 'my notes');
  expect(readText((await restore({ to })).replaced.file)).toBe('my notes');
});

it('refuses a snapshot with a flipped byte, and mends the copy while the original is whole', async () => {
  const { path, folder, text, restore, save } = await savedSession();
  const copy = join(folder.transcript, 'main-1.jsonl');
  const flip = () => writeFileSync(copy, readFileSync(copy).fill('X', 5, 6));
  flip();
  expect((await verifyTranscript(folder)).problems).toEqual([
    expect.stringContaining('does not match its saved hash (snapshots affected: 1)'),
  ]);
  await save();
  expect(readText(copy)).toBe(text);
  flip();
  rmSync(path);
  await expect(restore({ snapshotId: '1' })).rejects.toThrow('does not match its saved hash');
  expect(() => statSync(path)).toThrow();
});

it('repairs nothing in a sound transcript, even one that ends in an open call', async () => {
  const { path, talk, append, restore } = await savedSession();
  append(
    talk.boundary(),
    talk.user('an "image" and \\ud83d\\ude42 🙂'),
    talk.call('a', 'Bash', {}),
    talk.result('a', 'ok'),
    talk.call('b', 'Bash', {}),
  );
  const before = readText(path);
  expect((await restore({ repair: true })).repairs).toEqual([]);
  expect(readText(path)).toBe(before);
});

it('turns a result whose call is gone into text', async () => {
  const { path, talk, append, restore } = await savedSession();
  talk.call('gone', 'Bash', {});
  append(talk.result('gone', 'precious output'), talk.reply('done'));
  expect((await restore({ repair: true })).repairs.map(({ kind, line }) => [kind, line])).toEqual([
    ['unpaired-tool', 4],
    ['broken-parent', 4],
  ]);
  expect(readText(path)).toContain('precious output');
  expect(readText(path)).not.toContain('tool_result');
});

it('is healthy again after a truncation is restored, and sees NULs for what they are', async () => {
  const { path, rows, text, folder, restore, save } = await savedSession();
  const health = async () => healthOf(folder, await readIndex(folder), path);
  writeFileSync(path, rows[0]);
  await save();
  expect(await health()).toBe('damaged');
  await restore();
  expect(await health()).toBe('ok');
  writeFileSync(path, Buffer.alloc(text.length));
  expect(await health()).toBe('emptied');
});

it('keeps the part before a deletion when it undoes a later compaction', async () => {
  const { path, text, talk, append, restore, save } = await savedSession();
  const later = talk.user('after the deletion');
  writeFileSync(path, later);
  const { snapshot } = await save();
  append(talk.boundary(), talk.user('a bad summary'));
  await restore({ snapshotId: snapshot.id });
  expect(readText(path)).toBe(text + later);
});

it('restores from copies whose index is gone', async () => {
  const session = await savedSession();
  session.writeSide('tool-results/a.txt', 'a result');
  await session.save();
  for (const path of [
    session.path,
    session.sidePath('tool-results/a.txt'),
    join(session.folder.transcript, 'index.json'),
  ])
    rmSync(path);
  await session.restore();
  expect([readText(session.path), readText(session.sidePath('tool-results/a.txt'))]).toEqual([
    session.text,
    'a result',
  ]);
});

it('joins what an earlier backup folder holds', async () => {
  const { id, cwd, path, text, talk, folder } = await savedSession();
  const later = talk.user('saved elsewhere');
  writeFileSync(path, later);
  await restoreSession(sessionFolder(join(cwd, 'other'), id), { cwd, earlierFolders: [folder] });
  expect(readText(path)).toBe(text + later);
});

it('does not undo a rollback in order to repair it, and then holds the last copy', async () => {
  const { path, text, talk, append, restore, folder } = await savedSession();
  append(talk.boundary(), talk.user('a bad summary'));
  await restore({ snapshotId: '1' });
  await restore({ repair: true });
  expect(readText(path)).toBe(text);
  expect(await isHeldBy(path, (await readIndex(folder)).generations)).toBe(false);
});

it.each([
  ['CRLF and a BOM', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['less spacing and no last newline', (text) => text.replace(',  "x"', ',"x"').trimEnd()],
  ['more spacing', (text) => text.replaceAll('":', '": ')],
])('takes a transcript saved with %s for undamaged', async (_, edit) => {
  const { path, text, folder, save } = await savedSession();
  const health = async () => healthOf(folder, await readIndex(folder), path);
  writeFileSync(path, edit(text));
  expect(await health()).toBe('behind');
  expect((await save()).damage).toBe(undefined);
  expect(needsRestore(await health())).toBe(false);
});

it('marks no compaction twice when it repairs, and touches nothing when there is nothing to do', async () => {
  const { path, talk, append, restore, folder, save } = await savedSession();
  append(talk.user('half \ud83d'), talk.boundary(), talk.user('a summary'));
  await save();
  const reasons = async () => (await readIndex(folder)).snapshots.map(({ reason }) => reason);
  expect((await restore({ repair: true })).changed).toBe(true);
  expect(await reasons()).toEqual(['manual', 'pre-compact', 'manual', 'pre-restore']);
  const { mtimeMs } = statSync(path);
  expect(await restore({ repair: true })).toMatchObject({ changed: false, repairs: [] });
  expect([(await reasons()).length, statSync(path).mtimeMs]).toEqual([4, mtimeMs]);
});

it.each([
  ['on request', '1', 2, 'ok'],
  ['unasked', '', 2, 'damaged'],
  ['on request, but beyond the compaction', '1', 4, 'damaged'],
])('judges a transcript whose start was trimmed %s', async (_, variable, dropped, health) => {
  vi.stubEnv('CLAUDE_CODE_TRANSCRIPT_LOCAL_GC', variable);
  onTestFinished(() => vi.unstubAllEnvs());
  const { talk, append, folder, path } = madeUpSession();
  const rows = [talk.user('one'), talk.reply('two'), talk.boundary(), talk.user('three'), talk.reply('four')];
  append(...rows);
  await backUp(folder, path);
  writeFileSync(path, rows.filter((_, index) => index >= dropped || index === 2).join(''));
  await backUp(folder, path);
  expect(await healthOf(folder, await readIndex(folder), path)).toBe(health);
});
