// What version 1.0 stored. Never change the fixture: a later format must open it as it is, or by a migration.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { openDesk, PROJECT_ROOT, readText } from '../rig/index.ts';

const FIXTURE = join(PROJECT_ROOT, 'test/fixtures/format-1');
const ID = '11111111-2222-4333-8444-555555555555';

it('opens a session folder and a registry of format 1, whole', async () => {
  const desk = await openDesk();
  cpSync(join(FIXTURE, 'backups'), desk.backups, { recursive: true });
  cpSync(join(FIXTURE, 'state'), desk.state, { recursive: true });

  expect(await desk.json('verify', ID)).toMatchObject([{ ok: true, files: 4 }]);
  expect(await desk.json('sessions', '--all')).toMatchObject([
    { sessionId: ID, title: 'Add a login form', compactionCount: 1, reports: 1, health: 'missing' },
  ]);
  expect((await desk.json('snapshots', ID)).map(({ reason }) => reason)).toEqual([
    'pre-compact',
    'manual',
    'pre-damage',
    'session-end',
  ]);
  expect((await desk.json('handoff', ID)).brief).toMatch(
    /Next action: Edit src\/login.ts\nPinned:\n- Audit first.*Now add logout.*b1 \[failed, exit code 7.*a1 \[completed\]/s,
  );
  const [report] = await desk.json('recover-tasks', ID);
  expect(readText(report.path)).toContain('The form lives in src/login.ts.');
  expect(await desk.json('tasks', 'list', '--all')).toMatchObject([
    { id: 'b1', status: 'failed', exitCode: 7 },
    { id: 'b2', status: 'lost' },
  ]);
  expect((await desk.safe('tasks', 'output', 'b1')).stdout).toBe('1 test failed');

  const { path, sideFiles } = await desk.json('restore', ID);
  const generations = ['main-1.jsonl', 'main-2.jsonl'].map((name) =>
    readText(join(FIXTURE, 'backups', ID, 'transcript', name)),
  );
  expect([readText(path), sideFiles]).toEqual([generations.join(''), 1]);
});
