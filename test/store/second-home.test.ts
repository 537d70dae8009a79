import { existsSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { memoryDirFor } from '../../src/claude/project.ts';
import { pruneSessions } from '../../src/retention/prune.ts';
import { sessionsLostWithClaudeDir } from '../../src/retention/returned.ts';
import { updateManifest } from '../../src/store/manifest.ts';
import { bringBack, secondHomeOf, updateSecondHome } from '../../src/store/second-home.ts';
import { sessionFolder } from '../../src/store/session-folder.ts';
import { findSavedSession, listSavedSessions } from '../../src/store/sessions.ts';
import { totalSizeOfBackups } from '../../src/store/total-size.ts';
import { cacheFile } from '../../src/system/fs/cache.ts';
import { acceptEdit } from '../../src/transcripts/accept.ts';
import { backUp } from '../../src/transcripts/backup.ts';
import { Mirror } from '../../src/transcripts/mirror.ts';
import { restoreAll } from '../../src/transcripts/restore-all.ts';
import { restoreMemory, saveMemory } from '../../src/worktree/memory.ts';
import { filesUnder, madeUpSession, openDesk, readText, scratchDir, textsUnder } from '../rig/index.ts';

const deleteClaudeDir = () => rmSync(join(homedir(), '.claude'), { recursive: true });

async function backedUpSession(words = 'the first request', cwd = scratchDir()) {
  const session = madeUpSession({ cwd });
  session.append(session.talk.user(words), session.talk.reply('Done.'));
  await backUp(session.folder, session.path);
  return session;
}

test('a backup outlives ~/.claude without taking more space', async () => {
  const { folder, path, cwd, id } = await backedUpSession();
  const [text, size] = [readText(path), await totalSizeOfBackups(folder.backupDir)];
  for (const file of filesUnder(secondHomeOf(folder))) expect(statSync(file).nlink).toBe(2);
  expect(size).toEqual({
    sessions: 1,
    bytes: filesUnder(folder.path).reduce((sum, file) => sum + statSync(file).size, 0),
  });
  for (let time = 0; time < 2; time++) {
    deleteClaudeDir();
    expect(await sessionsLostWithClaudeDir(folder.backupDir)).toMatchObject([{ folder: { sessionId: id }, cwd }]);
    await restoreAll(folder.backupDir, cwd);
    expect(readText(path)).toBe(text);
    expect(await sessionsLostWithClaudeDir(folder.backupDir)).toEqual([]);
  }
});

test('a backup that the user deleted by itself stays deleted, and prune frees its space', async () => {
  const desk = await openDesk();
  const session = madeUpSession({ home: desk.home, cwd: desk.project });
  session.append(session.talk.user('SECRET'));
  await desk.json('backup');
  for (const path of [session.path, session.folder.path]) rmSync(path, { recursive: true });
  expect(await desk.json('sessions')).toEqual([]);
  expect((await desk.json('prune')).removed).toMatchObject([{ name: session.id }]);
  expect(textsUnder(desk.home).join()).not.toContain('SECRET');
});

test('a backup dir outside ~/.claude gets no second home', async () => {
  const { path, id } = await backedUpSession();
  const folder = sessionFolder(scratchDir(), id);
  await backUp(folder, path);
  expect(existsSync(secondHomeOf(folder))).toBe(false);
});

test('a session that is live when ~/.claude is deleted keeps its earlier generations', async () => {
  const { folder, path, talk, append } = await backedUpSession();
  writeFileSync(path, talk.user('the second request'));
  const mirror = new Mirror({ folder, source: { transcriptPath: path } });
  await mirror.save();
  await updateSecondHome(folder);
  deleteClaudeDir();
  mkdirSync(join(path, '..'), { recursive: true });
  append(talk.user('the third request'));
  await mirror.save();
  await mirror.close();
  await updateSecondHome(folder);
  for (const home of [folder.path, secondHomeOf(folder)])
    expect([1, 2, 3].map((n) => /the (\w+) request/.exec(readText(`${home}/transcript/main-${n}.jsonl`))[1])).toEqual([
      'first',
      'second',
      'third',
    ]);
});

test('a live backup comes back whole while an `rm` of ~/.claude is still at work', async () => {
  const { folder } = await backedUpSession();
  const copy = join(folder.transcript, 'main-1.jsonl');
  rmSync(folder.path, { recursive: true });
  expect(await bringBack(folder)).toBe(true);
  rmSync(copy);
  await updateSecondHome(folder);
  expect(readText(copy)).toContain('the first request');
});

test('a file is linked although a coarse clock left the time of its folder as it was', async () => {
  const { folder } = await backedUpSession();
  const tick = new Date();
  const now = vi.spyOn(Date, 'now').mockReturnValue(tick.getTime());
  onTestFinished(() => now.mockRestore());
  for (const name of ['first.txt', 'second.txt']) {
    writeFileSync(join(folder.transcript, name), '');
    utimesSync(folder.transcript, tick, tick);
    await updateSecondHome(folder);
  }
  expect(readdirSync(join(secondHomeOf(folder), 'transcript'))).toContain('second.txt');
});

test('a copy that was begun anew does not take the place of the fuller one', async () => {
  const { folder } = await backedUpSession();
  rmSync(join(folder.transcript, 'main-1.jsonl'));
  writeFileSync(join(folder.transcript, 'main-1.jsonl'), '{}\n');
  await updateSecondHome(folder);
  expect(textsUnder(join(secondHomeOf(folder), 'transcript/replaced')).join()).toContain('the first request');
});

test('prune, purge and backup --accept reach the second home and the caches', async () => {
  const [pruned, purged, edited] = [
    await backedUpSession('SECRET-1'),
    await backedUpSession(),
    await backedUpSession('SECRET-2'),
  ];
  const holdersOf = (secret) => filesUnder(homedir()).filter((file) => readText(file).includes(secret));
  cacheFile('sessions', 0).write('SECRET-1');
  rmSync(pruned.path);
  const { backupDir } = pruned.folder;
  await pruneSessions(await findSavedSession(backupDir, pruned.id), { isDryRun: false, takesLastCopy: true });
  expect(holdersOf('SECRET-1')).toEqual([]);

  cacheFile('sessions', 0).write('SECRET-2');
  writeFileSync(edited.path, readText(edited.path).replace('SECRET-2', 'masked'));
  await acceptEdit(edited.folder, edited.path);
  expect(holdersOf('SECRET-2')).toEqual([]);

  await updateManifest(purged.folder, (manifest) => void Object.assign(manifest, { purgedAt: '2026-01-01' }));
  deleteClaudeDir();
  expect(await listSavedSessions(backupDir)).toHaveLength(2);
  expect(await sessionsLostWithClaudeDir(backupDir)).toMatchObject([{ folder: { sessionId: edited.id } }]);
});

test('memory comes back when its folder was lost, and a note that was deleted on purpose does not', async () => {
  const { folder, cwd } = await backedUpSession();
  const dir = memoryDirFor(cwd);
  const restore = () => restoreMemory(folder.backupDir, cwd);
  function note(name, text) {
    mkdirSync(dir, { recursive: true });
    writeFileSync(join(dir, name), text);
  }
  for (const name of ['MEMORY.md', 'build.md', 'stale.md']) note(name, `old ${name}`);
  await saveMemory(folder, cwd);
  rmSync(join(dir, 'stale.md'));
  expect(await restore()).toEqual([]);
  await saveMemory(folder, cwd);
  await updateSecondHome(folder);

  deleteClaudeDir();
  const later = await backedUpSession('later', cwd);
  note('MEMORY.md', 'new');
  await saveMemory(later.folder, cwd);
  const [summary, superseded] = await restore();
  expect(summary).toContain('Restored 1 file');
  expect(readText(superseded.split(' ').at(-1))).toBe('old MEMORY.md');
  expect(textsUnder(dir)).toEqual(['new', 'old build.md']);

  rmSync(join(dir, 'build.md'));
  expect(await restore()).toEqual([]);
  expect(readdirSync(dir)).toEqual(['MEMORY.md']);

  rmSync(dir, { recursive: true });
  const options = { isDryRun: true, takesLastCopy: false };
  const { kept } = await pruneSessions(await findSavedSession(folder.backupDir, later.id), options);
  expect(kept[0].reason).toContain('memory');
  await restore();
  expect(readText(join(dir, 'MEMORY.md'))).toBe('new');
});
