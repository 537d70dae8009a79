// A writer sends each series of small segments once more as a bundle, so that a long session is quick to pull.
import { randomBytes } from 'node:crypto';
import { copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { SEGMENTS_IN_A_BUNDLE } from '../../src/replica/bundle.ts';
import { holdsAllOf, removeFromReplica } from '../../src/replica/catalog.ts';
import { Pusher } from '../../src/replica/push.ts';
import { openReplica } from '../../src/replica/replica.ts';
import { SLOW } from '../rig/index.ts';
import { machine, newReplica } from './rig.ts';

/** A machine that has only the public key, and sends all its segments from one process. */
async function longRun() {
  const replica = await newReplica();
  const writer = machine(replica);
  const { url, recipient } = replica.config;
  const pusher = new Pusher(await openReplica({ url, recipient }), writer.folder);
  await writer.say('the start');
  let steps = 0;
  return {
    replica,
    writer,
    bundles: () => replica.objects().filter((path) => path.endsWith('.bundle.age')),
    async send(segments, content = 'small') {
      await writer.backUp();
      for (let n = 0; n < segments; n++) {
        writer.save(`files/states/${steps++}.json`, content);
        await pusher.push();
      }
    },
  };
}

/** Pulls to `reader`, and gives the number of objects that it asked for. */
async function requestsToPull(replica, reader) {
  let requests = 0;
  const get = (key) => {
    requests++;
    return replica.store.get(key);
  };
  expect(await reader.pull({}, { ...replica, store: { ...replica.store, get } })).toMatchObject({ problem: null });
  return requests;
}

test(
  'a pull takes a bundle in place of its segments, and the segments where the bundle is of no use',
  SLOW,
  async () => {
    const { replica, writer, send, bundles } = await longRun();
    await send(SEGMENTS_IN_A_BUNDLE + 8);
    await send(1, randomBytes(100_000));
    await send(1);
    expect(bundles()).toHaveLength(2);
    const [full, short] = bundles();
    const expectPull = async (requests) => {
      const reader = machine(replica, writer);
      expect(await requestsToPull(replica, reader)).toBe(requests);
      expect(reader.contents()).toEqual(writer.contents());
    };
    await expectPull(4);
    copyFileSync(full, short);
    await expectPull(4 + 8);
    writeFileSync(short, 'damaged');
    await expectPull(4 + 8);
    rmSync(short);
    await expectPull(3 + 8);

    process.env.HOME = writer.home;
    expect(await holdsAllOf(replica, writer.folder)).toBe(true);
    writeFileSync(
      replica.objects().find((path) => path.includes('/00000002-')),
      'damaged',
    );
    expect(await holdsAllOf(replica, writer.folder)).toBe(false);
    await removeFromReplica(replica, writer.id);
    expect(replica.names()).toEqual([]);
  },
);

test('a branch that leaves a bundle halfway gets none of what follows in it', SLOW, async () => {
  const { replica, writer, send, bundles } = await longRun();
  await send(3);
  const other = machine(replica, writer);
  await other.pull();
  await other.restore();
  await send(SEGMENTS_IN_A_BUNDLE);
  await other.say('elsewhere');
  await other.push();
  expect(bundles()).toHaveLength(1);
  const reader = machine(replica, writer);
  await requestsToPull(replica, reader);
  expect(reader.contents()).toEqual(other.contents());
});

test('text that was removed from the replica does not come back in a bundle', async () => {
  const { replica, writer, send, bundles } = await longRun();
  await send(8);
  await removeFromReplica(replica, writer.id);
  await send(1, randomBytes(100_000));
  expect([replica.names().length, bundles()]).toEqual([1, []]);
});
