import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { build } from 'rolldown';
import { expect, it } from 'vitest';
import { emptyDigest } from '../../src/claude/transcript/digest.ts';
import { readCheckpoint } from '../../src/handoff/checkpoint.ts';
import { listTasks } from '../../src/registry/registry.ts';
import { listSavedReports, verifyReports } from '../../src/reports/saved.ts';
import { readIndex } from '../../src/store/transcript-index.ts';
import { restoreSession } from '../../src/transcripts/restore.ts';
import { verifyTranscript } from '../../src/transcripts/verify.ts';
import { madeUpSession, readText } from '../rig/index.ts';

/** `npm run test:kills` runs 200. */
const KILLS = Number(process.env.KILLS ?? 15);
/** Each session takes this many, so that later writers also meet what earlier deaths left behind. */
const KILLS_PER_SESSION = 10;

it(`loses nothing acknowledged to kill -9 at ${KILLS} seeded moments`, { timeout: KILLS * 20_000 }, async () => {
  const writer = join(homedir(), 'writer.mjs');
  await build({
    input: join(import.meta.dirname, 'writer.ts'),
    platform: 'node',
    resolve: { mainFields: ['module', 'main'] },
    output: { file: writer, codeSplitting: false },
  });
  let session = madeUpSession();
  let facts = [];
  for (const [round, delayMs] of fc.sample(fc.noBias(fc.nat(60)), KILLS).entries()) {
    if (round % KILLS_PER_SESSION === 0) [session, facts] = [madeUpSession(), []];
    const child = spawn(process.execPath, [writer, session.id, String(round)], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    let output = '';
    child.stdout.on('data', (chunk) => {
      output += chunk;
    });
    const closed = once(child, 'close');
    await Promise.race([once(child.stdout, 'data'), closed]);
    // This picks the moment of death; nothing depends on where it falls.
    await sleep(delayMs);
    child.kill('SIGKILL');
    expect(await closed).toEqual([null, 'SIGKILL']);
    facts.push(
      ...output
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line)),
    );
    await expectKept(session, facts);
  }
});

async function expectKept({ folder, cwd }, facts) {
  const all = (kind) => facts.flatMap((fact) => fact[kind] ?? []);
  expect([...(await verifyTranscript(folder)).problems, ...(await verifyReports(folder)).problems]).toEqual([]);
  expect((await readIndex(folder)).snapshots).toEqual(expect.arrayContaining(all('snapshot')));
  const history = readText((await restoreSession(folder, { cwd })).path);
  for (const name of all('name')) expect(history.includes(`${name} xxx`), name).toBe(true);
  const reports = await listSavedReports(folder);
  for (const name of all('report'))
    expect(readText(reports.find(({ taskId }) => taskId === name).path)).toContain(`report ${name}`);
  const ended = listTasks((problem) => expect.fail(problem)).filter(({ exitCode }) => exitCode === 7);
  expect(ended.map(({ id }) => id)).toEqual(expect.arrayContaining(all('task')));
  expect((await readCheckpoint(folder, emptyDigest()))?.completedSteps ?? []).toEqual(
    expect.arrayContaining(all('step')),
  );
}
