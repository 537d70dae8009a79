// What a restore, a move or an accepted edit must never overwrite or drop.
import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { transcriptPathFor } from '../../src/claude/transcript/files.ts';
import { resumeCommandOf } from '../../src/keep-going/resume-command.ts';
import { writeLaunch } from '../../src/store/launches.ts';
import { readManifest, updateManifest } from '../../src/store/manifest.ts';
import { lockDir } from '../../src/store/session-folder.ts';
import { indexPath } from '../../src/store/transcript-index.ts';
import { writeLines } from '../../src/system/fs/durable.ts';
import { acceptEdit } from '../../src/transcripts/accept.ts';
import { restoreAll } from '../../src/transcripts/restore-all.ts';
import { readJson, readText, scratchDir, textsUnder } from '../rig/index.ts';
import { savedSession, WAYS_TO_BE_OPEN } from './saved-session.ts';

vi.mock('../../src/system/fs/durable.ts', { spy: true });

/** Runs `act` at the last moment before a restore writes its first file. */
function beforeNextWrite(act) {
  writeLines.mockImplementationOnce((...args) => {
    act();
    return writeLines(...args);
  });
}

const folderOf = async ({ folder }) => (await readManifest(folder)).cwd;

describe.each(WAYS_TO_BE_OPEN)('a session that is open %s', (_, open) => {
  it('is not restored, moved or accepted, but can be copied', async () => {
    const session = await savedSession();
    const { path, rows, folder, restore } = session;
    const [link, copy] = [join(scratchDir(), 'link'), join(scratchDir(), 'copy')];
    writeFileSync(path, rows[0]);
    symlinkSync(path, link);
    await open(session);
    for (const options of [{}, { to: path }, { to: link }, { movesTo: scratchDir() }])
      await expect(restore(options)).rejects.toMatchObject({ code: 'LIVE_SESSION' });
    await expect(acceptEdit(folder, path)).rejects.toMatchObject({ code: 'LIVE_SESSION' });
    await restore({ to: copy });
    expect([readText(path), readText(copy)]).toEqual([rows[0], session.text]);
  });
});

describe('a restore', () => {
  it.each(['cut short', 'missing'])('spares a transcript that was %s and is written meanwhile', async (state) => {
    const { path, rows, talk, append, restore } = await savedSession();
    const late = talk.user('written meanwhile');
    if (state === 'missing') rmSync(path);
    else writeFileSync(path, rows[0]);
    beforeNextWrite(() => append(late));
    await expect(restore()).rejects.toThrow('changed during the restore');
    expect(readText(path)).toBe(state === 'missing' ? late : rows[0] + late);
    expect(readdirSync(dirname(path))).toHaveLength(1);
  });

  it('holds a lock against another restore while it writes', async () => {
    const { path, folder, restore } = await savedSession();
    let tickets = [];
    rmSync(path);
    beforeNextWrite(() => {
      tickets = readdirSync(lockDir(folder, 'restore'));
    });
    await restore();
    expect(tickets).toHaveLength(1);
  });

  it('takes a snapshot of what it replaces, with the lines that were never backed up', async () => {
    const { path, text, talk, append, restore } = await savedSession();
    const unsaved = talk.user('never backed up');
    append(unsaved);
    const { replaced } = await restore({ snapshotId: '1' });
    await restore({ snapshotId: replaced.snapshot });
    expect(readText(path)).toBe(text + unsaved);
  });

  it('refuses a damaged snapshot that it would have joined to earlier copies', async () => {
    const { path, talk, folder, save, restore } = await savedSession();
    writeFileSync(path, talk.user('after a deletion'));
    const { snapshot } = await save();
    const copy = join(folder.transcript, snapshot.file);
    writeFileSync(copy, readText(copy).replace('deletion', 'DELETION'));
    rmSync(path);
    await expect(restore({ snapshotId: snapshot.id })).rejects.toMatchObject({ code: 'DAMAGED_SNAPSHOT' });
  });

  it('moves nothing when the snapshot is unknown', async () => {
    const { path, restore } = await savedSession();
    await expect(restore({ snapshotId: '9', movesTo: scratchDir() })).rejects.toThrow('no snapshot "9"');
    expect(existsSync(path)).toBe(true);
  });

  it('does not empty a transcript when our copies are gone, nor write --to over a folder', async () => {
    const { path, folder, restore } = await savedSession();
    await expect(restore({ to: scratchDir() })).rejects.toMatchObject({ code: 'NOT_A_FILE' });
    for (const file of [path, join(folder.transcript, 'main-1.jsonl')]) rmSync(file);
    await expect(restore()).rejects.toMatchObject({ code: 'NOTHING_SAVED' });
    expect(existsSync(path)).toBe(false);
  });

  it('leaves a side file that is rewritten in normal use, and brings back its latest valid version', async () => {
    const session = await savedSession();
    const name = 'subagents/agent-a.meta.json';
    for (const text of ['{"v":1}', '{"v":2}', '{"w":']) {
      session.writeSide(name, text);
      await session.save();
    }
    await session.restore();
    expect(readText(session.sidePath(name))).toBe('{"w":');
    rmSync(session.sidePath(name));
    await session.restore();
    expect(readText(session.sidePath(name))).toBe('{"v":2}');
  });

  it("takes from another machine's copy only the side files that are missing here", async () => {
    const here = await savedSession();
    const there = await savedSession({ home: scratchDir(), id: here.id });
    here.writeSide('tool-results/a.txt', 'mine');
    for (const name of ['a', 'b']) there.writeSide(`tool-results/${name}.txt`, 'from there');
    await there.save();
    await here.restore({ from: there.folder });
    expect(textsUnder(here.sidePath(''))).toEqual(['mine', 'from there']);
  });

  it.each(['../x', '/x', 'a/../../x', 'a//x', '..'])('refuses an index that names the file %s', async (name) => {
    const { folder, restore } = await savedSession();
    const index = readJson(indexPath(folder));
    writeFileSync(indexPath(folder), JSON.stringify({ ...index, side: { [name]: index.generations } }));
    await expect(restore()).rejects.toMatchObject({ code: 'DAMAGED_FILE' });
  });
});

describe('a move', () => {
  it('makes the command that resumes the session lead to the new folder', async () => {
    const { id, cwd, restore } = await savedSession();
    const movesTo = scratchDir();
    await writeLaunch(id, { cwd, ownArguments: ['--keep-going'], args: [], keepGoing: true, queued: [] });
    await restore({ movesTo });
    expect(await resumeCommandOf(id)).toContain(`cd ${movesTo} && claude-safe --keep-going`);
  });

  it.each([false, true])('joins a transcript that the new folder already has (side files: %s)', async (hasSide) => {
    const session = await savedSession();
    const movesTo = scratchDir();
    const target = transcriptPathFor(movesTo, session.id);
    session.writeSide('tool-results/a.txt', 'a result');
    cpSync(dirname(session.path), dirname(target), { recursive: true });
    if (!hasSide) rmSync(join(dirname(target), session.id), { recursive: true });
    writeFileSync(target, session.text + session.talk.user('said in the new folder'));
    utimesSync(target, 0, 0);
    session.append(session.talk.user('said in the old folder'));
    session.writeSide('tool-results/b.txt', 'a later result');
    await session.restore({ movesTo });
    for (const place of ['old', 'new']) expect(readText(target)).toContain(`said in the ${place} folder`);
    expect(textsUnder(join(dirname(target), session.id))).toEqual(['a result', 'a later result']);
  });

  it.each([
    ['a plain restore', {}, true, true],
    ['a repair', { repair: true }, true, false],
    ['a rollback', { snapshotId: '1' }, true, false],
    ['a restore while the disk may only be unmounted', {}, false, false],
  ])('of a session whose folder is gone is implied, or not, by %s', async (_, options, hasNeighbour, moves) => {
    const session = await savedSession({ cwd: join(homedir(), 'disk/work') });
    const cwd = scratchDir();
    if (hasNeighbour) mkdirSync(join(homedir(), 'disk/other'));
    for (const path of [session.cwd, session.path]) rmSync(path, { recursive: true });
    const { missingFolder, path } = await session.restore({ cwd, ...options });
    expect([await folderOf(session), missingFolder, path]).toEqual(
      moves ? [cwd, null, transcriptPathFor(cwd, session.id)] : [session.cwd, session.cwd, session.path],
    );
  });
});

describe('a restore of all sessions', () => {
  it('brings back the lost ones, even with no index, and leaves those that were edited or purged', async () => {
    const [lost, edited, purged] = [await savedSession(), await savedSession(), await savedSession()];
    for (const path of [lost.path, indexPath(lost.folder), purged.path]) rmSync(path);
    writeFileSync(edited.path, edited.rows[0]);
    await updateManifest(purged.folder, (manifest) => void Object.assign(manifest, { purgedAt: 'then' }));
    expect(await restoreAll(lost.folder.backupDir, lost.cwd)).toMatchObject([{ sessionId: lost.id, changed: true }]);
    const moved = await restoreAll(lost.folder.backupDir, scratchDir(), lost.cwd);
    expect(moved.map(({ sessionId }) => sessionId).sort()).toEqual([lost.id, edited.id].sort());
  });

  it('takes along a subfolder only if it has gone from the old place and is in the new one', async () => {
    const [from, to] = [scratchDir(), scratchDir()];
    const sessions = [];
    for (const name of ['moved', 'copied', 'deleted']) sessions.push(await savedSession({ cwd: join(from, name) }));
    for (const name of ['moved', 'copied']) mkdirSync(join(to, name));
    for (const name of ['moved', 'deleted']) rmSync(join(from, name), { recursive: true });
    await restoreAll(sessions[0].folder.backupDir, to, from);
    expect(await Promise.all(sessions.map(folderOf))).toEqual([
      join(to, 'moved'),
      join(from, 'copied'),
      join(from, 'deleted'),
    ]);
  });
});

describe('accepting an edit', () => {
  it('keeps the edited text and drops every earlier copy', async () => {
    const { path, text, folder, restore } = await savedSession();
    const edited = text.replace('"one"', '"***"');
    writeFileSync(path, edited);
    await acceptEdit(folder, path);
    expect(textsUnder(homedir()).join()).not.toContain('"one"');
    rmSync(path);
    await restore();
    expect(readText(path)).toBe(edited);
  });

  it('gives the next generation a file of its own', async () => {
    const { path, text, folder, save } = await savedSession();
    writeFileSync(path, text.replace('one', '***'));
    await acceptEdit(folder, path);
    writeFileSync(path, text.replace('two', '***'));
    await save();
    expect(readJson(indexPath(folder)).generations.map(({ file }) => file)).toEqual(['main-2.jsonl', 'main-3.jsonl']);
  });

  it('is refused for a transcript with no message', async () => {
    const { path, text, folder } = await savedSession();
    writeFileSync(path, '{"type":"custom-title"}\n');
    await expect(acceptEdit(folder, path)).rejects.toMatchObject({ code: 'NO_TRANSCRIPT' });
    expect(readText(join(folder.transcript, 'main-1.jsonl'))).toBe(text);
  });
});
