// The same behaviour in a folder and on a real S3 server.
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import fc from 'fast-check';
import pLimit from 'p-limit';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { lagOf } from '../../src/replica/backlog.ts';
import { listHoldings, readHistory, removeFromReplica } from '../../src/replica/catalog.ts';
import { formatName } from '../../src/replica/names.ts';
import { openReplica } from '../../src/replica/replica.ts';
import { explain } from '../../src/system/errors.ts';
import { CLAUDE_SAFE, inOrder, openDesk, PROJECT_ROOT, say, until, WIDE } from '../rig/index.ts';
import { NO_AWS } from '../rig/no-aws.ts';
import { BUCKET, HAS_REPLICA_TOOLS, REPLICA_TOOLS, startGate, startSeaweed } from '../rig/seaweed.ts';
import { machine, newReplica } from './rig.ts';

const KILLS = Number(process.env.KILLS ?? 4);
const SURVIVES_KILLS = `a push that is killed at ${KILLS} seeded moments leaves one history, which the next push completes`;

async function killPushes(replica) {
  const writer = machine(replica);
  const stored = async () => (await replica.store.list('')).filter(({ key }) => key.endsWith('.age')).length;
  const env = { ...NO_AWS, AWS_ENDPOINT_URL: process.env.AWS_ENDPOINT_URL, HOME: writer.home, ...replica.env };
  let killed = 0;
  for (const delayMs of fc.sample(fc.noBias(fc.nat(40)), KILLS)) {
    await writer.say(...Array.from({ length: 4 }, () => randomBytes(100).toString('hex').repeat(2000)));
    const before = await stored();
    const push = execa(process.execPath, [CLAUDE_SAFE, 'replica', 'push', writer.id], {
      env,
      extendEnv: false,
      reject: false,
    });
    await until('the upload to begin', async () => (await stored()) > before);
    // This picks the moment of death; nothing depends on where it falls.
    await sleep(delayMs);
    push.kill('SIGKILL');
    killed += Number((await push).signal === 'SIGKILL');
    const reader = machine(replica, writer);
    expect(await reader.pull()).toMatchObject({ outcome: 'fetched', problem: null, otherBranches: [] });
    expect(writer.transcript().startsWith(reader.saved())).toBe(true);
  }
  expect(killed).toBeGreaterThan(0);
  await writer.push();
  const reader = machine(replica, writer);
  await reader.pull();
  expect(reader.saved() === writer.transcript()).toBe(true);
  expect(await listHoldings(replica, true)).toMatchObject([{ segments: await stored() }]);
}

test(SURVIVES_KILLS, async () => killPushes(await newReplica()));

test.skipIf(!HAS_REPLICA_TOOLS)("the manual's recipe recovers a transcript with age, gunzip and cat", async () => {
  const replica = await newReplica();
  const writer = machine(replica);
  for (const text of ['größe \\n "quoted"', 'x'.repeat(1_100_000), 'the end']) {
    writer.writeSide(`tool-results/${text.length}.txt`, randomBytes(100));
    await writer.say(text);
    await writer.push();
  }
  const [, recipe] = /```sh\n(for segment.*?)```/s.exec(readFileSync(join(PROJECT_ROOT, 'docs/replica.md'), 'utf8'));
  const cwd = join(replica.dir, writer.id);
  const env = { PATH: `${REPLICA_TOOLS}:/usr/bin:/bin`, KEY: replica.config.identityFile };
  await execa('/bin/sh', ['-ec', recipe], { cwd, env, extendEnv: false });
  expect(readFileSync(join(cwd, 'transcript.jsonl'), 'utf8') === writer.transcript()).toBe(true);
});

test('a store that is full says so, and keeps the segment for the next push', async () => {
  const full = createServer((request, response) =>
    request.resume().on('end', () => {
      response.writeHead(507).end('<Error><Code>StorageFull</Code><Message>No room is left.</Message></Error>');
    }),
  );
  await once(full.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    vi.unstubAllEnvs();
    full.close().closeAllConnections();
  });
  vi.stubEnv('AWS_ENDPOINT_URL', `http://127.0.0.1:${full.address().port}`);
  const replica = await newReplica('s3://bucket');
  const writer = machine(replica);
  await writer.say('hello');
  expect(await writer.push({ checks: false }).catch(explain)).toMatch(/StorageFull: No room is left.*has room/);
  expect(await lagOf(writer.folder, replica.url)).toMatchObject({ state: 'behind', sentAt: null });
});

describe.skipIf(!HAS_REPLICA_TOOLS)('on S3', WIDE, () => {
  let server: Awaited<ReturnType<typeof startSeaweed>>;
  beforeAll(async () => {
    server = await startSeaweed();
  }, 120_000);
  afterAll(() => server?.close());
  const openStore = () => newReplica(`s3://${BUCKET}/${randomUUID()}/a b`);

  test(SURVIVES_KILLS, async () => killPushes(await openStore()));

  test('a listing of more than 1,000 objects is read to its end, and a removal takes only its session', async () => {
    const replica = await openStore();
    const keyOf = (number) =>
      `long/${formatName({ number, writer: 'abcdef0123', parent: 'abcdef0123', generation: 1 })}`;
    const keys = Array.from({ length: 1010 }, (_, index) => keyOf(index + 1));
    const others = ['long/notes.txt', keyOf(1).replace('long', 'longer')];
    await pLimit(16).map([...keys, ...others], (key) => replica.store.put(key, Buffer.from('x')));
    const [{ chain, missing }] = (await readHistory(replica, 'long')).branches();
    expect([chain.length, missing]).toEqual([1010, undefined]);
    await removeFromReplica(replica, 'long');
    expect((await replica.store.list('')).map(({ key }) => key).sort()).toEqual(others);
    expect(await replica.store.get(keys[0])).toBeUndefined();
  });

  test('two writers at once are both kept', async () => {
    const replica = await openStore();
    const first = machine(replica);
    await first.say('the start');
    await first.push();
    const second = machine(replica, first);
    await second.pull();
    await second.restore();
    await second.say('at work');
    await first.say('at home');
    await Promise.all([first.push(), second.push()]);
    expect(await listHoldings(replica, true)).toHaveLength(2);
    await first.pull({ branch: (await first.push()).otherBranches[0] });
    expect(first.transcript()).toBe(second.transcript());
  });

  test("each refusal is named, and a profile of our own wins over another program's credentials", async () => {
    onTestFinished(() => vi.unstubAllEnvs());
    const tryList = async (config) =>
      (await openReplica({ url: `s3://${BUCKET}/none`, ...config })).store.list('').catch(explain);
    expect(await tryList({ url: 's3://no-such-bucket' })).toContain('has no bucket "no-such-bucket"');
    vi.stubEnv('AWS_ACCESS_KEY_ID', 'dummy-key-for-bedrock');
    expect(await tryList()).toContain('The store refused access');

    const credentials = join(process.env.HOME, 'credentials');
    writeFileSync(
      credentials,
      `[ours]\naws_access_key_id=${NO_AWS.AWS_ACCESS_KEY_ID}\naws_secret_access_key=${NO_AWS.AWS_SECRET_ACCESS_KEY}\n`,
    );
    vi.stubEnv('AWS_SHARED_CREDENTIALS_FILE', credentials);
    vi.stubEnv('AWS_SECRET_ACCESS_KEY', 'dummy-secret-for-bedrock');
    expect(await tryList({ profile: 'ours' })).toEqual([]);
    expect(await tryList({ profile: 'misspelt' })).toMatch(/no usable credentials.*profile "misspelt"/);
  });

  test('a live session goes on through an outage, says so once, and catches up', async () => {
    const replica = await openStore();
    const gate = await startGate(server.port);
    onTestFinished(gate.close);
    const { url, recipient } = replica.config;
    const desk = await openDesk({
      env: { AWS_ENDPOINT_URL: gate.endpoint, CLAUDE_SAFE_REPLICA: url, CLAUDE_SAFE_REPLICA_RECIPIENT: recipient },
      script: inOrder(say('Before the outage.'), say('During the outage.'), say('After it.')),
    });
    const terminal = await desk.launch();
    await terminal.enter('one');
    const [{ sessionId }] = await until(
      'the first push',
      async () => (await listHoldings(replica, false)).length > 0 && listHoldings(replica, false),
    );
    gate.set('cut');
    await terminal.enter('two');
    await terminal.see('During the outage.');
    await terminal.see('Not protected: the copy in the replica');
    expect((await desk.safe('status')).stdout).toMatch(/Replica +[\d.]+ k?B behind.*cannot be reached/);
    gate.set('open');
    await terminal.see('Protected again');
    const reader = machine(replica, { id: sessionId });
    await reader.pull();
    expect(reader.saved()).toContain('During the outage.');

    // The replica's own process sends the last words of a launcher that is killed.
    await terminal.enter('three');
    await until('the backup', () =>
      readFileSync(join(desk.backups, sessionId, 'transcript/main-1.jsonl'), 'utf8').includes('After it.'),
    );
    await desk.killBoth();
    await until(
      "the replica's process to end",
      () => !desk.processes().some(({ command }) => command.startsWith('claude-safe replica')),
    );
    await reader.pull();
    expect(reader.saved()).toContain('After it.');
  });
});
