import { hash } from 'node:crypto';
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, it, onTestFinished, vi } from 'vitest';
import { updateSecondHome } from '../../src/store/second-home.ts';
import { indexPath, readIndex } from '../../src/store/transcript-index.ts';
import { Mirror } from '../../src/transcripts/mirror.ts';
import { restoreSession } from '../../src/transcripts/restore.ts';
import { verifyTranscript } from '../../src/transcripts/verify.ts';
import { filesUnder, madeUpSession, readText, SLOW } from '../rig/index.ts';

function mirrorOf({ folder, path }) {
  const damage = [];
  const mirror = new Mirror({ folder, source: { transcriptPath: path }, onDamage: (found) => damage.push(found) });
  onTestFinished(() => mirror.close());
  return Object.assign(mirror, { damage });
}

const copyOf = ({ folder }, generation = 1) => readText(join(folder.transcript, `main-${generation}.jsonl`));

it('copies whole lines only, keeps a torn one aside, and is private', async () => {
  const session = madeUpSession();
  const [first, second] = [session.talk.user('one'), session.talk.reply('two')];
  session.append(first, second.slice(0, 30));
  const mirror = mirrorOf(session);
  const snapshot = await mirror.save({ snapshot: 'manual' });
  expect(snapshot).toMatchObject({ bytes: first.length, sha256: hash('sha256', first, 'hex') });
  expect(
    filesUnder(session.folder.path)
      .filter((file) => file.includes('fragment'))
      .map(readText),
  ).toEqual([second.slice(0, 30)]);
  session.append(second.slice(30));
  await mirror.poll();
  expect(copyOf(session)).toBe(first + second);
  for (const file of filesUnder(session.folder.path))
    expect([statSync(file).mode & 0o777, statSync(dirname(file)).mode & 0o777]).toEqual([0o600, 0o700]);
});

it('saves what was written just before a deletion', async () => {
  const session = madeUpSession();
  const mirror = mirrorOf(session);
  session.append(session.talk.user('one'));
  await mirror.poll();
  session.append(session.talk.reply('last words'));
  rmSync(session.path);
  await mirror.poll();
  expect(copyOf(session)).toContain('last words');
  expect(mirror.damage).toEqual([{ kind: 'deleted' }]);
});

it('finds a change in the middle of a large file that is also growing', async () => {
  const session = madeUpSession();
  session.append(...Array.from({ length: 100 }, (_, n) => session.talk.user(`row ${n} ${'x'.repeat(100_000)}`)));
  const mirror = mirrorOf(session);
  await mirror.poll();
  session.append(session.talk.reply('a first round of the scrub'));
  for (let polls = 0; polls < 4; polls++) await mirror.poll();
  const good = readText(session.path);
  writeFileSync(session.path, good.replace('row 70', '      ') + session.talk.reply('more'));
  for (let polls = 0; polls < 4; polls++) await mirror.poll();
  expect(mirror.damage).toEqual([{ kind: 'rewritten', lostMessages: 1 }]);
  expect(copyOf(session).startsWith(good)).toBe(true);
});

it('takes a move, and a rewrite that loses no message, for no damage', async () => {
  const session = madeUpSession();
  const mirror = mirrorOf(session);
  const rows = [session.talk.user('one'), session.talk.reply('two')];
  session.append(rows[0]);
  await mirror.poll();
  const moved = session.path.replace(/[^/]+(?=\/[^/]+$)/, 'elsewhere');
  mkdirSync(dirname(moved));
  renameSync(session.path, moved);
  appendFileSync(moved, rows[1]);
  await mirror.poll();
  expect(copyOf(session)).toBe(rows.join(''));
  writeFileSync(moved, `{"type":"of-the-future"}\n${rows.join('')}`);
  await mirror.poll();
  expect(mirror.damage).toEqual([]);
});

it('raises no alarm when Claude Code withdraws an unfinished reply', async () => {
  const session = madeUpSession();
  const mirror = mirrorOf(session);
  const prompt = session.talk.user('one');
  session.append(prompt, session.talk.reply('half a thou').replace('"end_turn"', 'null'));
  await mirror.poll();
  truncateSync(session.path, prompt.length);
  await mirror.poll();
  await restoreSession(session.folder, { cwd: session.cwd });
  expect([mirror.damage, readText(session.path)]).toEqual([[], prompt]);
});

it('lets two processes mirror one session, and starts again if the backup vanishes', async () => {
  const session = madeUpSession();
  const mirrors = [mirrorOf(session), mirrorOf(session)];
  session.writeSide('tool-results/big.txt', 'no newline');
  for (let round = 0; round < 10; round++) {
    session.append(session.talk.user(`row ${round}`));
    await Promise.all(mirrors.map((mirror) => mirror.save({ snapshot: 'manual' })));
  }
  expect((await readIndex(session.folder)).snapshots).toHaveLength(20);
  expect(copyOf(session)).toBe(readText(session.path));
  rmSync(session.folder.path, { recursive: true });
  await mirrors[0].poll();
  expect(copyOf(session)).toBe(readText(session.path));
  expect(await verifyTranscript(session.folder)).toMatchObject({ files: 2, problems: [] });
});

it('syncs new lines within seconds, and then writes nothing while the session is idle', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  const session = madeUpSession();
  const mirrors = [mirrorOf(session), mirrorOf(session)];
  const indexAfterAWhile = async () => {
    for (let round = 0; round < 3; round++) {
      for (const mirror of mirrors) await mirror.poll();
      await updateSecondHome(session.folder);
      vi.advanceTimersByTime(6000);
    }
    return readText(indexPath(session.folder));
  };
  for (const words of ['one', 'two']) {
    session.append(session.talk.user(words));
    const settled = await indexAfterAWhile();
    expect(JSON.parse(settled).generations).toMatchObject([{ bytes: statSync(session.path).size }]);
    expect(await indexAfterAWhile()).toBe(settled);
  }
});

it('adds the snapshot for a compaction that no hook announced, and only that', async () => {
  const session = madeUpSession();
  const { talk } = session;
  const mirror = mirrorOf(session);
  session.append(talk.user('one'), talk.reply('quoting "subtype":"compact_boundary"'));
  const announced = await mirror.save({ snapshot: 'pre-compact' });
  session.append(talk.boundary(), talk.user('summary'), talk.reply('two'));
  const missedAt = statSync(session.path).size;
  session.append(talk.boundary());
  await mirror.poll();
  expect((await readIndex(session.folder)).snapshots.map(({ bytes }) => bytes)).toEqual([announced.bytes, missedAt]);
});

it('can restore whatever was snapshotted, after any run of damage and crashes', SLOW, async () => {
  const step = fc.record({
    kind: fc.constantFrom(
      'append',
      'append',
      'tear',
      'truncate',
      'rewrite',
      'zero',
      'delete',
      'crash',
      'poll',
      'snapshot',
      'snapshot',
    ),
    at: fc.double({ min: 0, max: 1, noNaN: true }),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 30, size: 'max' }), async (steps) => {
      const session = madeUpSession();
      const { path, folder, talk } = session;
      const content = () => (existsSync(path) ? readFileSync(path) : Buffer.alloc(0));
      const written = new Set();
      const snapshots = new Map();
      let mirror = mirrorOf(session);
      for (const { kind, at } of steps) {
        const offset = Math.floor(content().length * at);
        if (kind === 'append') session.append([...written.add(talk.user(`row ${written.size}`))].at(-1));
        if (kind === 'tear') session.append(talk.reply('torn').slice(0, 40));
        if (kind === 'truncate' && existsSync(path)) truncateSync(path, offset);
        if (kind === 'rewrite') writeFileSync(path, content().toString().replaceAll('row', 'ROW'));
        if (kind === 'zero') writeFileSync(path, content().fill(0, offset, Math.min(offset + 50, content().length)));
        if (kind === 'delete') rmSync(path, { force: true });
        if (kind === 'poll') await mirror.poll();
        if (kind === 'crash') {
          const latest = (await readIndex(folder)).generations.at(-1);
          if (latest) appendFileSync(join(folder.transcript, latest.file), '{"half a wri');
          mirror = mirrorOf(session);
        }
        const whole = content().subarray(0, content().lastIndexOf('\n') + 1);
        if (kind === 'snapshot' && whole.length > 0)
          snapshots.set((await mirror.save({ snapshot: 'manual' })).id, whole);
      }
      const to = join(folder.backupDir, 'out.jsonl');
      for (const [snapshotId, expected] of snapshots) {
        await restoreSession(folder, { cwd: session.cwd, snapshotId, to });
        expect(readFileSync(to).equals(expected)).toBe(true);
      }
      expect((await verifyTranscript(folder)).problems).toEqual([]);
      if (snapshots.size === 0) return;
      await restoreSession(folder, { cwd: session.cwd });
      const saved = [...written].filter((row) =>
        [...snapshots.values()].some((bytes) => `\n${bytes}`.includes(`\n${row}`)),
      );
      const withoutParent = (row) => row.slice(row.indexOf('"isSidechain"'));
      for (const row of saved) expect(readText(path)).toContain(withoutParent(row));
    }),
    { numRuns: 60 },
  );
});

it.each([
  ['emptied', () => '', { kind: 'emptied' }],
  ['cut short', (rows) => rows[0], { kind: 'truncated', lostMessages: 1 }],
  ['replaced by a longer text', (rows) => `${rows[1]}${'{}\n'.repeat(999)}`, { kind: 'rewritten', lostMessages: 1 }],
])('keeps its copy, and tells, when the transcript is %s', async (_, spoil, damage) => {
  const session = madeUpSession();
  const mirror = mirrorOf(session);
  const rows = [session.talk.user('one'), session.talk.reply('two')];
  session.append(...rows);
  await mirror.poll();
  writeFileSync(session.path, spoil(rows));
  await mirror.poll();
  expect([copyOf(session), mirror.damage]).toEqual([rows.join(''), [damage]]);
  expect((await readIndex(session.folder)).snapshots).toMatchObject(
    damage.lostMessages ? [{ reason: 'pre-damage', bytes: rows.join('').length }] : [],
  );
});

it.each([
  ['start', 0],
  ['end', 9],
])('notices at once an edit at the %s of a large file that has also grown', async (_, row) => {
  const session = madeUpSession();
  const mirror = mirrorOf(session);
  session.append(...Array.from({ length: 10 }, (_, n) => session.talk.user(`row ${n} ${'x'.repeat(10_000)}`)));
  await mirror.save();
  writeFileSync(session.path, readText(session.path).replace(`row ${row}`, '     ') + session.talk.reply('more'));
  await mirror.save();
  expect(mirror.damage).toEqual([{ kind: 'rewritten', lostMessages: 1 }]);
});

it('notices at once an edit in the middle of a large file that has kept its size', async () => {
  const session = madeUpSession();
  const mirror = mirrorOf(session);
  session.append(...Array.from({ length: 10 }, (_, n) => session.talk.user(`row ${n} ${'x'.repeat(10_000)}`)));
  await mirror.save();
  writeFileSync(session.path, readText(session.path).replace('row 5', '     '));
  await mirror.save();
  expect(mirror.damage).toEqual([{ kind: 'rewritten', lostMessages: 1 }]);
});

it.each([
  ['while the run watched', [], false],
  ['with its folder', ['folder'], true],
  ['with the transcript', ['transcript'], true],
  ['between two runs', ['run'], true],
])('decides whether to restore a to-do that was deleted %s', async (_, alsoGone, isRestored) => {
  const session = madeUpSession();
  const todo = join(session.cwd, '.claude/tasks', session.id, '1.json');
  mkdirSync(dirname(todo), { recursive: true });
  writeFileSync(todo, '{}');
  session.append(session.talk.user('one'));
  const mirror = mirrorOf(session);
  await mirror.save();
  rmSync(alsoGone.includes('folder') ? dirname(todo) : todo, { recursive: true });
  if (alsoGone.includes('transcript')) rmSync(session.path);
  await (alsoGone.includes('run') ? mirrorOf(session) : mirror).save();
  await restoreSession(session.folder, { cwd: session.cwd });
  expect(existsSync(todo)).toBe(isRestored);
});

it('does not mend a damaged copy from an original that has changed too', async () => {
  const session = madeUpSession();
  session.append(session.talk.user('one'), session.talk.reply('precious'));
  await mirrorOf(session).save();
  const damaged = copyOf(session).replace('one', 'ONE');
  writeFileSync(join(session.folder.transcript, 'main-1.jsonl'), damaged);
  writeFileSync(session.path, readText(session.path).replace('precious', '        '));
  await mirrorOf(session).save();
  expect(copyOf(session)).toBe(damaged);
});

it('keeps a copy that a crash left out of the index', async () => {
  const session = madeUpSession();
  const mirror = mirrorOf(session);
  const [unlisted, latest] = [session.talk.user('unlisted'), session.talk.user('latest')];
  session.append(session.talk.user('one'));
  await mirror.save();
  writeFileSync(join(session.folder.transcript, 'main-2.jsonl'), unlisted);
  writeFileSync(session.path, latest);
  await mirror.save();
  expect([copyOf(session, 2), copyOf(session, 3)]).toEqual([unlisted, latest]);
  expect(await verifyTranscript(session.folder)).toMatchObject({ files: 3, problems: [] });
});

it('takes an unfinished reply for lost if no run saw it withdrawn', async () => {
  const session = madeUpSession();
  const mirror = mirrorOf(session);
  const prompt = session.talk.user('one');
  session.append(prompt, session.talk.reply('half a thou').replace('"end_turn"', 'null'));
  await mirror.save();
  truncateSync(session.path, prompt.length);
  await mirror.save();
  expect(mirror.damage).toEqual([{ kind: 'truncated', lostMessages: 1 }]);
});

it.each(['manifest.json', 'transcript/index.json'])('writes nothing beside a newer %s', async (name) => {
  const session = madeUpSession();
  session.append(session.talk.user('one'));
  await mirrorOf(session).save();
  const path = join(session.folder.path, name);
  writeFileSync(path, readText(path).replace('"formatVersion": 1', '"formatVersion": 2'));
  const before = filesUnder(session.folder.path).map(readText);
  session.append(session.talk.reply('two'));
  await expect(mirrorOf(session).save()).rejects.toMatchObject({ code: 'NEWER_FORMAT' });
  expect(filesUnder(session.folder.path).map(readText)).toEqual(before);
});
