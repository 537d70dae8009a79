// @module-tag slow
import { randomBytes } from 'node:crypto';
import { appendFileSync, cpSync, existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { lagOf } from '../../src/replica/backlog.ts';
import { holdsAllOf, listHoldings, removeFromReplica } from '../../src/replica/catalog.ts';
import { applyEdits, findEdits } from '../../src/replica/edits.ts';
import { Pusher } from '../../src/replica/push.ts';
import { openReplica } from '../../src/replica/replica.ts';
import { readIndex } from '../../src/store/transcript-index.ts';
import { acceptEdit } from '../../src/transcripts/accept.ts';
import { verifyTranscript } from '../../src/transcripts/verify.ts';
import { filesUnder, textsUnder } from '../rig/desk.ts';
import { machine, newReplica, twoMachines, writeKey } from './rig.ts';

/** Claude Code repeats this line from time to time, at an exit too. */
const REQUEST_ROUTE = '{"type":"api-request-route","provider":"customEndpoint","credential":"key"}\n';
const LAST_PROMPT = '{"type":"last-prompt","lastPrompt":"the start"}\n';

describe('one writer', () => {
  test('a folder arrives byte for byte and private, without its recordings, and the store shows none of it', async () => {
    const replica = await newReplica();
    const laptop = machine(replica);
    laptop.writeSide('tool-results/secret-plan.txt', 'größe ✓');
    await laptop.say('the secret title', 'x'.repeat(1_500_000));
    laptop.save('files/contents/binary', randomBytes(1_200_000));
    laptop.save('files/contents/empty', '');
    laptop.save('checkpoints/000001.json', '\ufeff{}');
    laptop.save('terminal/run.cast', 'a recording');
    const writeOnly = await openReplica({ url: replica.url, recipient: replica.config.recipient });
    await new Pusher(writeOnly, laptop.folder).push({ checks: true });

    const desktop = machine(replica, laptop);
    expect(await desktop.pull()).toMatchObject({ outcome: 'fetched', problem: null, otherBranches: [] });
    expect(desktop.contents()).toEqual(laptop.contents());
    expect(Object.keys(desktop.contents())).toContain('transcript/side/tool-results/secret-plan.txt');
    expect(existsSync(desktop.folder.terminal)).toBe(false);
    for (const path of filesUnder(desktop.folder.path)) expect(statSync(path).mode & 0o777).toBe(0o600);
    for (const key of replica.keys())
      expect(key).toMatch(/^[\da-f-]{36}\/[\da-f-]{30}\.(files|transcript-1)\.gz\.age$/);
    for (const text of textsUnder(replica.dir)) expect(text).toMatch(/^age-encryption.org\/v1\n(?![\s\S]*secret)/);
    expect(await listHoldings(replica, true)).toMatchObject([{ title: 'the secret title', cwd: laptop.cwd }]);
    expect(await listHoldings(writeOnly, false)).toMatchObject([{ sessionId: laptop.id, title: null }]);
    expect(await desktop.push()).toMatchObject({ segments: 0 });
    expect(await desktop.pull()).toMatchObject({ outcome: 'current', bytes: 0 });
  });

  test('only new bytes go up and come down, however large the transcript and its index are', async () => {
    const { replica, first, second } = await twoMachines();
    for (let n = 0; n < 25; n++) first.writeSide(`tool-results/${n}.txt`, randomBytes(50).toString('hex'));
    await first.say(randomBytes(100_000).toString('hex'));
    await first.push();
    await second.pull();
    const before = replica.objects().map((path) => readFileSync(path));
    await first.say('one more thing');
    expect(await lagOf(first.folder, replica.url)).toMatchObject({ state: 'behind' });

    const { segments, bytes } = await first.push();
    expect([segments, bytes < 1500]).toEqual([1, true]);
    expect(await lagOf(first.folder, replica.url)).toMatchObject({ state: 'current', behindBytes: 0 });
    expect(
      replica
        .objects()
        .slice(0, -1)
        .map((path) => readFileSync(path)),
    ).toEqual(before);
    expect(await second.pull()).toMatchObject({ outcome: 'updated', bytes });
    expect(second.transcript()).toBe(first.transcript());
  });

  test('any sequence of writes and pushes arrives as the folder stands', async () => {
    const replica = await newReplica();
    const step = fc.tuple(
      fc.constantFrom('append', 'replace', 'rewrite-transcript', 'push', 'push-anew'),
      fc.constantFrom('journal.jsonl', 'current-task.md', 'files/contents/a b'),
      fc.uint8Array({ maxLength: 20 }),
    );
    await fc.assert(
      fc.asyncProperty(fc.array(step, { minLength: 6, maxLength: 12 }), async (steps) => {
        const writer = machine(replica);
        await writer.say('hello');
        const pusher = new Pusher(replica, writer.folder);
        for (const [kind, name, bytes] of steps) {
          if (kind === 'append' && existsSync(join(writer.folder.path, name)))
            appendFileSync(join(writer.folder.path, name), bytes);
          if (kind === 'replace') [rmSync(join(writer.folder.path, name), { force: true }), writer.save(name, bytes)];
          if (kind === 'rewrite-transcript') [writeFileSync(writer.path, ''), await writer.say(`again ${bytes}`)];
          if (kind === 'push') await pusher.push();
          if (kind === 'push-anew') await writer.push();
        }
        await pusher.push();
        const reader = machine(replica, writer);
        await reader.pull();
        expect(reader.contents()).toEqual(writer.contents());
      }),
      { numRuns: 8 },
    );
  });

  test('edits turn any text into any other', () => {
    const text = fc.array(fc.constantFrom('a', 'b', '😀', '\n', '\r\n')).map((parts) => parts.join(''));
    fc.assert(fc.property(text, text, (before, after) => applyEdits(before, findEdits(before, after)) === after));
  });

  test('a file that is deleted here stays in the replica, and a copy that the user dropped does not come back', async () => {
    const { replica, first, second } = await twoMachines();
    first.save('checkpoints/000001.json', '{}');
    await first.say('my password is hunter2');
    await first.push();
    await second.pull();
    rmSync(first.folder.checkpoints, { recursive: true });
    writeFileSync(first.path, first.transcript().replaceAll('hunter2', '*******'));
    process.env.HOME = first.home;
    await acceptEdit(first.folder, first.path);
    await first.push();

    const third = machine(replica, first);
    await third.pull();
    expect(third.saved('checkpoints/000001.json')).toBe('{}');
    expect(textsUnder(third.folder.path).join()).not.toContain('hunter2');
    const { outcome, replaced } = await second.pull();
    expect([outcome, second.transcript()]).toEqual(['updated', first.transcript()]);
    expect(readFileSync(replaced[0], 'utf8')).toContain('hunter2');
  });

  test('a pull does not bring back the last lines that the user cut off and dropped', async () => {
    const { first, second } = await twoMachines();
    const kept = first.transcript();
    await first.say('my password is hunter2');
    await first.push();
    await second.pull();
    writeFileSync(first.path, kept);
    await first.backUp();
    process.env.HOME = first.home;
    await acceptEdit(first.folder, first.path);
    expect([(await first.pull()).outcome, first.transcript()]).toEqual(['ahead', kept]);
    await second.say('at work');
    await second.push();
    expect([(await first.pull()).outcome, first.transcript()]).toEqual(['diverged', kept]);
  });

  test('a replica that has lost segments, or has a new key, gets everything again', async () => {
    const { replica, first } = await twoMachines();
    await removeFromReplica(replica, first.id);
    expect(replica.objects()).toEqual([]);
    expect(await first.push()).toMatchObject({ segments: 1, otherBranches: [] });
    await first.say('more');
    await first.push();
    rmSync(replica.objects()[0]);
    await first.push();
    const reader = machine(replica, first);
    expect(await reader.pull()).toMatchObject({ outcome: 'fetched', problem: null });
    expect(reader.saved()).toBe(first.transcript());

    const rekeyed = await openReplica({ url: replica.url, ...(await writeKey()) });
    await new Pusher(rekeyed, first.folder).push();
    expect(await machine(rekeyed, first).pull()).toMatchObject({ outcome: 'fetched', problem: null });
  });

  test('the replica counts as a copy only if it gives back every byte', async () => {
    const { replica, first } = await twoMachines();
    expect(await holdsAllOf(replica, first.folder)).toBe(true);
    first.save('checkpoints/000001.json', '{}');
    expect(await holdsAllOf(replica, first.folder)).toBe(false);
    await first.push();
    expect(await holdsAllOf(replica, first.folder)).toBe(true);
    appendFileSync(replica.objects()[0], 'x');
    expect(await holdsAllOf(replica, first.folder)).toBe(false);
  });
});

describe('two writers', () => {
  test('taking turns keeps one history, one generation, and the files that only one machine has', async () => {
    const { replica, first, second } = await twoMachines();
    first.writeSide('subagents/agent-a.meta.json', '{"v":1}');
    await first.say('at home');
    await first.push();
    await second.pull();
    second.writeSide('subagents/agent-a.meta.json', '{"v":2}');
    await second.say('at work');
    await second.push();
    first.save('files/states/unsent.json', '{}');
    await first.backUp({ snapshot: 'manual' });

    expect(await first.pull()).toMatchObject({ outcome: 'updated', otherBranches: [], replaced: [] });
    expect(first.transcript()).toBe(second.transcript());
    expect(readFileSync(first.sidePath('subagents/agent-a.meta.json'), 'utf8')).toBe('{"v":2}');
    expect(first.saved('files/states/unsent.json')).toBe('{}');
    expect(JSON.parse(first.saved('manifest.json')).cwd).toBe(first.cwd);
    expect(await readIndex(first.folder)).toMatchObject({ generations: [{}], snapshots: [{ reason: 'manual' }] });
    expect((await verifyTranscript(first.folder)).problems).toEqual([]);
    expect(await first.push()).toMatchObject({ otherBranches: [] });
    expect(await listHoldings(replica, true)).toHaveLength(1);
  });

  test('a push that adds nothing to the conversation is no fork', async () => {
    const { replica, first, second } = await twoMachines();
    await second.say('at work');
    await second.push();
    await first.backUp({ snapshot: 'manual' });
    await first.push();
    expect(await listHoldings(replica, true)).toHaveLength(1);
    expect(await first.pull()).toMatchObject({ outcome: 'updated', otherBranches: [] });
    expect(first.transcript()).toBe(second.transcript());
  });

  test.each(['sent', 'unsent'])(
    'what an exit writes, %s, is no fork, and is put aside by the next pull',
    async (how) => {
      const { replica, first, second } = await twoMachines();
      await second.say('at work');
      await second.push();
      first.append(LAST_PROMPT, REQUEST_ROUTE, first.talk.user('<command-name>/exit</command-name>'));
      const exited = first.transcript();
      await first.backUp();
      first.save('files/states/only-here.json', '{}');
      if (how === 'sent') expect(await first.push()).toMatchObject({ isBehind: true });
      expect(await listHoldings(replica, true)).toHaveLength(1);
      expect(await second.push()).toMatchObject({ otherBranches: [] });

      const { outcome, otherBranches, replaced } = await first.pull();
      expect([outcome, otherBranches, first.transcript()]).toEqual(['updated', [], second.transcript()]);
      expect(replaced.map((path) => readFileSync(path, 'utf8'))).toEqual([exited]);
      expect(first.saved('files/states/only-here.json')).toBe('{}');
      expect((await verifyTranscript(first.folder)).problems).toEqual([]);
    },
  );

  test.each([
    ['a shell command', (talk) => talk.user('<bash-input>make</bash-input>')],
    [
      'a command with words',
      (talk) => talk.user('<command-name>/review</command-name><command-args>this</command-args>'),
    ],
    ['a line that cannot be read', () => 'not JSON\n'],
    ['a queued prompt', () => '{"type":"queue-operation","operation":"enqueue","content":"and then this"}\n'],
  ])('%s is work, and never gives way unasked', async (_, record) => {
    const { first, second } = await twoMachines();
    await second.say('at work');
    await second.push();
    first.append(record(first.talk), LAST_PROMPT);
    const before = first.transcript();
    expect([(await first.pull()).outcome, first.transcript()]).toEqual(['diverged', before]);
    expect(await first.push()).toMatchObject({ isBehind: false, otherBranches: [expect.any(String)] });
  });

  test('when both go on from one point, both are kept, both machines are told, and either can switch', async () => {
    const { replica, first, second } = await twoMachines();
    await second.say('at work');
    await second.push();
    // This ran under plain claude, so not even the backup has it.
    first.append(first.talk.user('at home'));
    const [atHome, atWork] = [first.transcript(), second.transcript()];

    const { outcome, otherBranches } = await first.pull();
    expect([outcome, otherBranches.length, first.transcript()]).toEqual(['diverged', 1, atHome]);
    expect(await listHoldings(replica, true)).toHaveLength(2);
    const [homeBranch] = (await second.push()).otherBranches;
    expect(await second.pull()).toMatchObject({ outcome: 'current', otherBranches: [homeBranch] });

    first.save('checkpoints/000001.json', '"unsent"');
    const { replaced } = await first.pull({ branch: otherBranches[0] });
    expect(first.transcript()).toBe(atWork);
    expect(replaced.map((path) => readFileSync(path, 'utf8'))).toEqual(expect.arrayContaining([atHome, '"unsent"']));
    await second.pull({ branch: homeBranch });
    expect([second.transcript(), second.saved('checkpoints/000001.json')]).toEqual([atHome, '"unsent"']);
    await expect(second.pull({ branch: 'abc' })).rejects.toThrow('no branch "abc"');
  });

  test('two copies of one folder, as of a cloned machine, never write to one name', async () => {
    const { replica, first } = await twoMachines();
    const clone = machine(replica, first);
    cpSync(first.folder.path, clone.folder.path, { recursive: true });
    cpSync(first.path, clone.path);
    await first.say('one');
    await clone.say('two');
    await Promise.all([first.push(), clone.push()]);
    const seen = [];
    for (const { branch } of await listHoldings(replica, true)) {
      const reader = machine(replica, first);
      await reader.pull({ branch });
      seen.push(reader.saved());
    }
    expect(seen.sort()).toEqual([first.transcript(), clone.transcript()].sort());
  });

  test('a pull leaves a transcript alone that is written while it downloads', async () => {
    const { first, second } = await twoMachines();
    await second.say('at work');
    await second.push();
    const pulling = first.pull({ onProgress: () => first.append(first.talk.user('typed just now')) });
    await expect(pulling).rejects.toThrow('changed during the pull');
    expect(first.transcript()).toContain('typed just now');
  });
});
