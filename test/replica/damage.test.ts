// @module-tag slow
import { hash } from 'node:crypto';
import { copyFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { lagOf } from '../../src/replica/backlog.ts';
import { listHoldings } from '../../src/replica/catalog.ts';
import { formatName, parseName } from '../../src/replica/names.ts';
import { Pusher } from '../../src/replica/push.ts';
import { openReplica } from '../../src/replica/replica.ts';
import { verifyTranscript } from '../../src/transcripts/verify.ts';
import { filesUnder } from '../rig/desk.ts';
import { machine, newReplica, twoMachines, writeKey } from './rig.ts';

/** `states` are the transcript after each of the four segments. */
async function fourSegments() {
  const replica = await newReplica();
  const writer = machine(replica);
  const states = [];
  for (const text of ['one', 'two', 'three', 'four']) {
    await writer.say(text);
    await writer.push();
    states.push(writer.transcript());
  }
  return { replica, writer, states };
}

/** Adds a segment of our own making, as anyone with the public key could. */
async function addSegment(replica, sessionId, header) {
  const last = parseName(replica.names().at(-1));
  const name = formatName({ number: last.number + 1, writer: 'abcdef0123', parent: last.writer });
  const key = `${sessionId}/${name}`;
  const line = JSON.stringify({
    formatVersion: 1,
    key,
    about: { title: '', host: '' },
    changes: [],
    removed: [],
    ...header,
  });
  await replica.store.put(key, await (await replica.publicKey()).encrypt(gzipSync(`${line}\n`)));
  return () => replica.store.remove(key);
}

const newFile = (path, text = 'planted') => ({ path, at: 0, text, sha256: hash('sha256', text) });

test.each([
  [
    'has a flipped bit',
    'is damaged',
    (path) =>
      writeFileSync(
        path,
        readFileSync(path).map((byte, at) => (at === 400 ? byte ^ 1 : byte)),
      ),
  ],
  ['is cut short', 'is damaged', (path) => writeFileSync(path, readFileSync(path).subarray(0, -20))],
  ['is a copy of another', 'is damaged', (path, all) => copyFileSync(all[1], path)],
  ['is missing', 'Segment 3 of session', (path) => rmSync(path)],
])('if a segment %s, all before it is restored, and the writer loses nothing', async (_, words, spoil) => {
  const { replica, writer, states } = await fourSegments();
  spoil(replica.objects()[2], replica.objects());

  const reader = machine(replica, writer);
  expect(await reader.pull()).toMatchObject({ outcome: 'fetched', problem: expect.stringContaining(words) });
  await reader.restore();
  expect(reader.transcript()).toBe(states[1]);
  expect((await verifyTranscript(reader.folder)).problems).toEqual([]);
  expect((await reader.pull()).problem).toContain(words);

  rmSync(join(writer.folder.transcript, 'replica'), { recursive: true });
  expect(await writer.pull()).toMatchObject({ outcome: 'ahead', problem: expect.stringContaining(words) });
  expect([writer.transcript(), writer.saved()]).toEqual([states[3], states[3]]);
});

test('a first push that broke off before its index still gives a transcript of whole lines', async () => {
  const replica = await newReplica();
  const writer = machine(replica);
  await writer.say(...['a', 'b', 'c'].map((letter) => letter.repeat(300_000)));
  await writer.push();
  for (const path of replica.objects().slice(1)) rmSync(path);
  const reader = machine(replica, writer);
  await reader.pull();
  await reader.restore();
  expect(reader.transcript()).toMatch(/a{300000}.*\n$/s);
  expect(writer.transcript().startsWith(reader.transcript())).toBe(true);
});

test('a wrong key, or none, is named, and leaves nothing behind', async () => {
  const { replica, writer } = await fourSegments();
  const reader = machine(replica, writer);
  const wrong = await openReplica({ url: replica.url, ...(await writeKey()) });
  await expect(reader.pull({}, wrong)).rejects.toThrow(/The key in .* does not open segment/);
  await expect(reader.pull({}, await openReplica({ url: replica.url }))).rejects.toThrow('needs its private key');
  expect(existsSync(reader.folder.path)).toBe(false);
  expect(await listHoldings(wrong, true)).toMatchObject([
    { title: null, problem: expect.stringContaining('does not open') },
  ]);
});

test('a segment is outside input: it writes nowhere else, and counts only if its hashes and its format hold', async () => {
  const { replica, writer, states } = await fourSegments();
  const refused = [
    ...[
      '../planted',
      '/tmp/planted',
      'a/../../planted',
      '.locks/planted',
      'Terminal/planted',
      'transcript/replica/planted',
    ].map((path) => ({ changes: [newFile(path)] })),
    { changes: [newFile('planted'), { ...newFile('other'), sha256: hash('sha256', 'else') }] },
    { changes: [{ ...newFile('planted'), at: 5 }] },
  ];
  for (const header of refused) {
    const takeBack = await addSegment(replica, writer.id, header);
    const reader = machine(replica, writer);
    expect((await reader.pull()).problem).toMatch(/is damaged|does not match its saved hash/);
    expect(reader.saved()).toBe(states[3]);
    expect(filesUnder(reader.home).join()).not.toContain('planted');
    await takeBack();
  }

  const before = writer.contents();
  const index = { formatVersion: 1, generations: [], snapshots: [], side: { '../../x': [] } };
  for (const [header, words] of [
    [{ formatVersion: 2 }, 'newer than this claude-safe'],
    [{ changes: [newFile('manifest.json', '{"formatVersion":2}')] }, 'newer than this claude-safe'],
    [{ changes: [newFile('transcript/index.json', JSON.stringify(index))] }, "is not that session's folder"],
  ]) {
    const takeBack = await addSegment(replica, writer.id, header);
    await expect(writer.pull()).rejects.toThrow(words);
    await takeBack();
  }
  expect(writer.saved()).toBe(states[3]);
  expect(Object.keys(writer.contents())).toEqual(Object.keys(before));
});

test.each(['lost', 'stored all the same'])(
  'an upload that fails and is %s is made up for, without a fork',
  async (fate) => {
    const { replica, first, second } = await twoMachines();
    const put = async (key, bytes) => {
      if (fate !== 'lost') await replica.store.put(key, bytes);
      throw new Error('The connection broke.');
    };
    await first.say('during the outage');
    await expect(new Pusher({ ...replica, store: { ...replica.store, put } }, first.folder).push()).rejects.toThrow(
      'broke',
    );
    expect(await lagOf(first.folder, replica.url)).toMatchObject({ state: 'behind' });
    await first.say('after it');
    expect(await first.push()).toMatchObject({ segments: 2, otherBranches: [] });
    expect(replica.names().map((name) => parseName(name).number)).toEqual([1, 2, 3]);
    await second.pull();
    expect(second.transcript()).toBe(first.transcript());
  },
);

test('a folder that is not mounted is not written underneath', async () => {
  const { replica, first } = await twoMachines();
  rmSync(replica.dir, { recursive: true });
  await first.say('more');
  await expect(first.push({ checks: false })).rejects.toThrow('is not there');
  expect(existsSync(replica.dir)).toBe(false);
});

test('a branch that cannot be read whole does not take the place of the work here', async () => {
  const { replica, first, second } = await twoMachines();
  for (const text of ['there', 'further']) {
    await first.say(text);
    await first.push();
  }
  const last = replica.objects().at(-1);
  const { writer: branch } = parseName(replica.names().at(-1));
  writeFileSync(last, readFileSync(last).subarray(0, -20));
  await second.say('here');
  const own = second.transcript();
  await expect(second.pull({ branch })).rejects.toThrow('is damaged');
  expect([second.transcript(), second.saved()]).toEqual([own, own]);
});

test('a pull changes nothing if Claude Code writes to the transcript meanwhile', async () => {
  const { first, second } = await twoMachines();
  await first.say('there');
  await first.push();
  const before = second.saved();
  const onStart = () => second.append(second.talk.user('typed meanwhile'));
  await expect(second.pull({ onStart })).rejects.toMatchObject({ code: 'LIVE_SESSION' });
  expect(second.saved()).toBe(before);
  expect(second.transcript()).toContain('typed meanwhile');
});

const JOURNAL = 'journal.jsonl';

test('a pull does not build on a file that was damaged here', async () => {
  const { first, second } = await twoMachines();
  first.save(JOURNAL, '"one"\n');
  await first.push();
  await second.pull();
  second.save(JOURNAL, '"oXe"\n');
  first.save(JOURNAL, '"one"\n"two"\n');
  await first.push();
  expect(await second.pull()).toMatchObject({ outcome: 'updated', problem: null });
  expect(second.saved(JOURNAL)).toBe('"one"\n"two"\n');
});

test('a pull leaves a file of which this machine has more', async () => {
  const { first, second } = await twoMachines();
  first.save(JOURNAL, '"one"\n');
  await first.push();
  second.save(JOURNAL, '"one"\n"two"\n');
  expect((await second.pull()).replaced).toEqual([]);
  expect(second.saved(JOURNAL)).toBe('"one"\n"two"\n');
});
