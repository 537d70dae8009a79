import { appendFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { Mirror } from '../../src/transcripts/mirror.ts';
import { verifyTranscript } from '../../src/transcripts/verify.ts';
import { madeUpSession, readText } from '../rig/index.ts';

vi.mock('node:fs', { spy: true });
vi.mock('node:fs/promises', { spy: true });

const FILES = 100;
const nameOf = (n) => `subagents/agent-${n}.jsonl`;

async function longSession() {
  const session = madeUpSession();
  session.append(session.talk.user('go'));
  for (let n = 0; n < FILES; n++) {
    session.writeSide(nameOf(n), '{"old":1}\n');
    utimesSync(session.sidePath(nameOf(n)), 0, 0);
  }
  const startRun = () => {
    const mirror = new Mirror({ folder: session.folder, source: { transcriptPath: session.path }, trustsStamps: true });
    onTestFinished(() => mirror.close());
    return mirror;
  };
  const mirror = startRun();
  await mirror.save();
  const copyPath = (n) => join(session.folder.transcript, 'side', nameOf(n));
  return { ...session, mirror, startRun, copyPath, grow: (n) => appendFileSync(session.sidePath(nameOf(n)), '{}\n') };
}

async function originalsTouched(call, work) {
  call.mockClear();
  await work();
  return call.mock.calls.flatMap(([path]) => /projects.*agent-(\d+)/.exec(path)?.[1] ?? []).sort();
}

it('looks at few old files while idle, and still finds every change', async () => {
  const { mirror, grow, copyPath, append, talk } = await longSession();
  const idle = async (polls) => {
    for (let poll = 0; poll < polls; poll++) await mirror.poll();
  };
  await idle(3);
  expect((await originalsTouched(statSync, () => idle(1))).length).toBeLessThan(FILES / 5);

  grow(1);
  await idle(FILES / 5);
  expect(readText(copyPath(1))).toBe('{"old":1}\n{}\n');
  // From then on it is a recent file, which every poll looks at.
  await idle(4);
  grow(1);
  await idle(1);
  expect(readText(copyPath(1))).toBe('{"old":1}\n{}\n{}\n');

  await idle(4);
  grow(98);
  append(talk.user('go on with that subagent'));
  await idle(2);
  expect(readText(copyPath(98))).toBe('{"old":1}\n{}\n');
});

it('reads again, in a later run, only the files that were touched and those whose copy is gone', async () => {
  const { startRun, grow, copyPath, sidePath, folder } = await longSession();
  grow(1);
  writeFileSync(sidePath(nameOf(2)), '{"new":1}\n');
  rmSync(copyPath(3));
  expect(await originalsTouched(open, () => startRun().save())).toEqual(['1', '2', '3']);
  expect(readText(`${copyPath(2)}~2`)).toBe('{"new":1}\n');
  expect((await verifyTranscript(folder)).problems).toEqual([]);
  expect(await originalsTouched(open, () => startRun().save())).toEqual([]);
});

it('copies a side file that is written before the transcript', async () => {
  const session = madeUpSession();
  const mirror = new Mirror({ folder: session.folder, source: { transcriptPath: session.path } });
  await mirror.poll();
  session.writeSide(nameOf(1), '{}\n');
  await mirror.poll();
  expect(readText(join(session.folder.transcript, 'side', nameOf(1)))).toBe('{}\n');
});
