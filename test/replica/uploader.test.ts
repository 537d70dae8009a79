import { expect, onTestFinished, test } from 'vitest';
import { Messages } from '../../src/feature/messages.ts';
import { lagOf, listUnfinished, markUnfinished } from '../../src/replica/backlog.ts';
import { Pusher } from '../../src/replica/push.ts';
import { TIMES, Uploader } from '../../src/replica/uploader.ts';
import { updateManifest } from '../../src/store/manifest.ts';
import { backUp } from '../../src/transcripts/backup.ts';
import { madeUpSession } from '../rig/transcripts.ts';
import { until } from '../rig/wait.ts';
import { machine, newReplica } from './rig.ts';

/** An uploader whose pushes run in this process, against a store that can be `down`, `hanging` or `slow to list`. */
async function startUploader(times = {}) {
  const replica = await newReplica();
  const store = { state: 'up', tries: 0, isStopped: false };
  const worker = {
    async run(_, { folder, checks }) {
      if (checks && store.state === 'slow to list') await new Promise(() => {});
      store.tries++;
      if (store.state === 'down') throw new Error(`The store is down (try ${store.tries}).`);
      if (store.state === 'hanging') await new Promise(() => {});
      return new Pusher(replica, folder).push({ checks });
    },
    stop: () => (store.isStopped = true),
  };
  const messages = new Messages({ warn() {}, error() {} });
  const shown = [];
  messages.show = (line) => shown.push(line) > 0;
  const uploader = new Uploader(replica.url, worker, messages, {
    soonMs: 1,
    everyMs: 20,
    slowMs: 1e6,
    exitMs: 60_000,
    ...times,
  });
  onTestFinished(() => uploader.finish(Promise.resolve()));
  const isSent = async ({ folder }) => (await lagOf(folder, replica.url)).state === 'current';
  return { replica, store, messages, shown, uploader, isSent };
}

async function say(session, text) {
  session.append(session.talk.user(text));
  await backUp(session.folder, session.path);
  return session;
}

test('the times keep the promises of the manual', () => {
  // The mirror looks at some side files only every 3 s.
  expect(TIMES.everyMs + 3000).toBeLessThan(15_000);
  expect(TIMES.exitMs).toBeLessThanOrEqual(10_000);
});

test('an outage is told once, shows in the lag, and is made up for', async () => {
  const { replica, store, messages, shown, uploader, isSent } = await startUploader();
  const session = await say(madeUpSession(), 'before');
  await uploader.enter(session.folder);
  await until('the first push', () => isSent(session));
  store.state = 'down';
  await say(session, 'during');
  const tries = store.tries;
  await until('many tries', () => store.tries > tries + 5);
  expect(shown).toEqual([
    expect.stringMatching(/^Not protected: the copy in the replica. It lacks [\d.]+ k?B of this session.*is down/),
  ]);
  expect(await lagOf(session.folder, replica.url)).toMatchObject({
    state: 'behind',
    error: expect.stringContaining('is down'),
  });

  store.state = 'up';
  await until('the recovery', () => shown.length > 1);
  expect([shown[1], await isSent(session)]).toEqual(['Protected again: the copy in the replica.', true]);
  await say(session, 'the last word');
  await uploader.finish();
  expect([await isSent(session), store.isStopped, messages.takeForExit()]).toEqual([true, true, []]);
  expect(await listUnfinished(replica.url)).toEqual([]);
});

test('a store that hangs holds up the exit only for the time allowed, and the user hears what it lacks', async () => {
  const { replica, store, messages, shown, uploader } = await startUploader({ slowMs: 10, exitMs: 20 });
  store.state = 'hanging';
  const session = await say(madeUpSession(), 'hello');
  await uploader.enter(session.folder);
  await until('the notice', () => shown.length > 0);
  await uploader.finish();
  expect(shown).toEqual([expect.stringContaining('The store is slow')]);
  expect(messages.takeForExit()).toEqual([
    expect.stringMatching(`still lacks .* replica push ${session.id.slice(0, 8)}$`),
  ]);
  expect(await listUnfinished(replica.url)).toEqual([session.folder]);
});

test('the next run sends what a crash left, and what it leaves by a clear, but nothing purged or unspoken', async () => {
  const { replica, uploader, isSent } = await startUploader({ soonMs: 1e6, everyMs: 1e6 });
  const [crashed, purged, cleared] = await Promise.all(['a', 'b', 'c'].map((text) => say(madeUpSession(), text)));
  for (const { folder } of [crashed, purged]) await markUnfinished(folder, replica.url);
  await updateManifest(purged.folder, (manifest) => void Object.assign(manifest, { purgedAt: 'today' }));
  const unspoken = madeUpSession();
  await updateManifest(unspoken.folder);
  await uploader.enter(cleared.folder);
  await uploader.enter(unspoken.folder);
  await uploader.finish();
  expect([await isSent(crashed), await isSent(cleared)]).toEqual([true, true]);
  expect(
    replica
      .keys()
      .map((key) => key.split('/')[0])
      .sort(),
  ).toEqual([crashed.id, cleared.id].sort());
  expect(await listUnfinished(replica.url)).toEqual([]);
});

test('the last words do not wait for a listing of the store', async () => {
  const { store, uploader, isSent } = await startUploader({ everyMs: 1e6 });
  const session = await say(madeUpSession(), 'hello');
  await uploader.enter(session.folder);
  await until('the first push', () => isSent(session));
  store.state = 'slow to list';
  await say(session, 'the last word');
  const sending = until('the last push', () => isSent(session));
  await Promise.all([uploader.finish(sending), sending]);
});

test("a session that sat idle hears of another machine's work at its next turn", async () => {
  const { replica, shown, uploader, isSent } = await startUploader();
  const home = process.env.HOME;
  const session = await say(madeUpSession(), 'hello');
  await uploader.enter(session.folder);
  await until('the first push', () => isSent(session));
  const laptop = machine(replica, session);
  await laptop.pull();
  await laptop.restore();
  await laptop.say('at the laptop');
  await laptop.push();
  process.env.HOME = home;
  await say(session, 'back at the desktop');
  uploader.checkAgain();
  await until('the notice', () => shown.length > 0);
  expect(shown).toEqual([expect.stringContaining('holds another branch')]);
});

test('a compaction pushes at once', async () => {
  const { uploader, isSent } = await startUploader({ soonMs: 1e6, everyMs: 1e6 });
  const session = await say(madeUpSession(), 'hello');
  await uploader.enter(session.folder);
  uploader.pushNow();
  await until('the push', () => isSent(session));
  await say(session, 'the summary');
  uploader.pushNow();
  uploader.pushNow();
  await until('the second push', () => isSent(session));
});
