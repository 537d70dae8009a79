import { existsSync, mkdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { createTask, listTasks } from '../../src/registry/registry.ts';
import { cleanUpUnasked } from '../../src/retention/automatic.ts';
import { expire, pruneSessions, removeTasksOf } from '../../src/retention/prune.ts';
import { defaultSettings } from '../../src/settings/load.ts';
import { updateManifest } from '../../src/store/manifest.ts';
import { listSavedSessions } from '../../src/store/sessions.ts';
import { indexPath } from '../../src/store/transcript-index.ts';
import { identifySelf } from '../../src/system/process/identity.ts';
import { DAY_MS } from '../../src/system/time.ts';
import { filesUnder } from '../rig/index.ts';
import {
  deadProcess,
  openUnderUs,
  savedSession,
  saveTemporaryFile,
  WAYS_TO_BE_OPEN,
} from '../transcripts/saved-session.ts';

const daysAgo = (days) => new Date(Date.now() - days * DAY_MS).toISOString();
const saved = () => listSavedSessions(defaultSettings().backupDir);
const prune = async (options) => pruneSessions(await saved(), { isDryRun: false, takesLastCopy: false, ...options });
const commandsLeft = () => listTasks().map(({ id }) => id);

function write(path, days = 0) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, 'text');
  utimesSync(path, new Date(daysAgo(days)), new Date(daysAgo(days)));
  return path;
}

const addRecording = ({ folder }, days) => write(join(folder.terminal, `20200101T000000Z-run-${days}.cast`), days);

/** With no `endedAt` it is still running. */
function addCommand(id, fields) {
  const where = { command: 'make', description: '', cwd: '/', project: '/', sessionId: null };
  const state = fields.endedAt ? { status: 'completed', exitCode: 0 } : { status: 'running', exitCode: null };
  const life = { startedAt: daysAgo(400), endedAt: null, kept: true, watcher: identifySelf() };
  return createTask({ key: id, id, ...where, ...state, ...life, ...fields });
}

async function expectKept({ folder }, reason, options) {
  const before = filesUnder(folder.path);
  expect(await prune(options)).toMatchObject({ removals: [], kept: [{ reason: expect.stringContaining(reason) }] });
  expect(filesUnder(folder.path)).toEqual(before);
}

describe('pruning sessions', () => {
  it('removes only the files that we wrote, and none in a dry run', async () => {
    const { id, folder } = await savedSession();
    const mine = ['notes.md', 'task-of-my-own.md', 'terminal/demo.cast', 'transcript/mine.jsonl'].map((name) =>
      write(join(folder.path, name)),
    );
    const before = filesUnder(folder.path);
    expect((await prune({ isDryRun: true })).removals).toMatchObject([{ kind: 'session', name: id }]);
    expect(filesUnder(folder.path)).toEqual(before);
    await prune();
    expect([filesUnder(folder.path).sort(), await saved()]).toEqual([mine, []]);
  });

  it('does not take a temporary file that the first release saved for a last copy', async () => {
    const session = await savedSession();
    await saveTemporaryFile(session);
    expect(await prune()).toMatchObject({ removals: [{ name: session.id }], kept: [] });
  });

  it.each(WAYS_TO_BE_OPEN)('spares, even when forced, a session that is open %s', async (_, open) => {
    const session = await savedSession();
    await open(session);
    await expectKept(session, 'it is running', { takesLastCopy: true });
  });

  it('does not take the record of a killed run for a live session', async () => {
    await openUnderUs(await savedSession(), { supervisor: deadProcess() });
    expect((await prune()).removals).toHaveLength(1);
  });

  it('spares, even when forced, a session whose command still runs or whose manifest is damaged', async () => {
    const session = await savedSession();
    await addCommand('b1', { sessionId: session.id });
    await expectKept(session, 'running', { takesLastCopy: true });
    writeFileSync(session.folder.manifest, '{');
    await expectKept(session, 'manifest', { takesLastCopy: true });
  });

  const mask = ({ path, text }) => writeFileSync(path, text.replace('one', '***'));
  it.each([
    ['a deleted transcript', ({ path }) => rmSync(path)],
    ['a transcript that was edited and kept its size', mask],
    ['the version before an edit', (session) => Promise.resolve(mask(session)).then(session.save)],
    ['a deleted side file', ({ sidePath }) => rmSync(sidePath('tool-results/a.txt'))],
    ['a transcript, with no index', ({ path, folder }) => [path, indexPath(folder)].map((file) => rmSync(file))],
    ['a checkpoint', ({ folder }) => write(join(folder.checkpoints, '000001.json'))],
    ['an image that a repair took out', ({ folder }) => write(join(folder.transcript, 'images/0123456789abcdef.png'))],
    ['a file that --to replaced', ({ restore, cwd }) => restore({ to: write(join(cwd, 'notes.txt')) })],
  ])('removes the last copy of %s only when forced', async (_, spoil) => {
    const session = await savedSession();
    session.writeSide('tool-results/a.txt', 'a result');
    await session.save();
    await spoil(session);
    await expectKept(session, 'last copy');
    await prune({ takesLastCopy: true });
    expect(filesUnder(session.folder.path)).toEqual([]);
  });

  it('keeps a session whose index is damaged, and goes on with the others', async () => {
    const [damaged, spare] = [await savedSession(), await savedSession()];
    writeFileSync(indexPath(damaged.folder), '{');
    expect(await prune()).toMatchObject({
      removals: [{ name: spare.id }],
      kept: [{ sessionId: damaged.id, reason: 'its index cannot be read' }],
    });
  });

  it("removes the records of a purged session's commands once they have ended", async () => {
    await addCommand('ended', { sessionId: 'purged', endedAt: daysAgo(0) });
    await addCommand('running', { sessionId: 'purged' });
    await addCommand('other', { sessionId: 'other', endedAt: daysAgo(0) });
    await removeTasksOf(['purged'], false);
    expect(commandsLeft().sort()).toEqual(['other', 'running']);
  });
});

describe('expiry after a week', () => {
  const run = async (options) =>
    expire(await saved(), Date.now() - 7 * DAY_MS, { isDryRun: false, takesUnreported: false, ...options });

  it('takes only our own old recordings, of sessions that have ended', async () => {
    const [ended, live] = [await savedSession(), await savedSession()];
    await openUnderUs(live);
    const foreign = write(join(ended.folder.terminal, 'my-demo.cast'), 8);
    const files = [addRecording(ended, 8), addRecording(ended, 6), addRecording(live, 8), foreign];
    expect(await run({ isDryRun: true })).toMatchObject([{ kind: 'recording', name: files[0] }]);
    expect(existsSync(files[0])).toBe(true);
    await run();
    expect(files.map(existsSync)).toEqual([false, true, true, true]);
  });

  it("keeps a command's output while it runs, while its session does, and until an agent has heard of it", async () => {
    await openUnderUs({ id: 'live', cwd: '/' });
    const ended = { sessionId: 'past', endedAt: daysAgo(8) };
    await addCommand('expired', { ...ended, reported: true });
    await addCommand('forgotten', { ...ended, endedAt: daysAgo(98) });
    await addCommand('running', {});
    await addCommand('ofLive', { ...ended, sessionId: 'live', reported: true });
    await addCommand('justHeard', { ...ended, reported: true, reportedAt: daysAgo(1) });
    await addCommand('unheard', ended);
    expect(await run({ isDryRun: true })).toHaveLength(2);
    expect(commandsLeft()).toHaveLength(6);
    await run();
    expect(commandsLeft().sort()).toEqual(['justHeard', 'ofLive', 'running', 'unheard']);
    await run({ takesUnreported: true });
    expect(commandsLeft().sort()).toEqual(['justHeard', 'ofLive', 'running']);
  });
});

it('removes idle sessions unasked only with autoCleanup, and never a last copy or an unheard result', async () => {
  const sessions = [await savedSession(), await savedSession(), await savedSession()];
  const [, lastCopy, recent] = sessions;
  rmSync(lastCopy.path);
  await updateManifest(recent.folder, (manifest) => void Object.assign(manifest, { activeAt: daysAgo(1) }));
  await addCommand('unheard', { sessionId: 'past', endedAt: daysAgo(8) });
  const heldAfter = async (settings) => {
    await cleanUpUnasked({
      settings: { ...defaultSettings(), ...settings },
      log: { info() {} },
      messages: { tell: expect.unreachable },
    });
    return sessions.map(({ folder }) => existsSync(folder.manifest));
  };
  expect(await heldAfter({})).toEqual([true, true, true]);
  expect(await heldAfter({ autoCleanup: true })).toEqual([false, true, true]);
  expect(commandsLeft()).toEqual(['unheard']);
});
