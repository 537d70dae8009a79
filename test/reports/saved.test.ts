import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { AgentList } from '../../src/reports/agent-list.ts';
import { recoverReports } from '../../src/reports/recover.ts';
import { listSavedReports, saveReports, verifyReports } from '../../src/reports/saved.ts';
import { readManifest, updateManifest } from '../../src/store/manifest.ts';
import { conversation, madeUpSession, readText } from '../rig/index.ts';
import { savedSession } from '../transcripts/saved-session.ts';

const REPORT = { taskId: 'a1', description: 'A', status: 'completed', reports: ['FIRST', 'SECOND'], unfinished: [] };
const pathIn = (folder) => join(folder.path, 'task-a1-a.md');

it.each([
  ['no report', { status: 'killed', reports: [] }],
  ['one of two reports', { reports: ['FIRST'] }],
])('never lets a source with %s replace the saved file', async (_, poorer) => {
  const { folder } = madeUpSession();
  await saveReports(folder, [REPORT]);
  const before = [readText(pathIn(folder)), await readManifest(folder)];
  await saveReports(folder, [{ ...REPORT, ...poorer }]);
  expect(before[0]).toContain('SECOND');
  expect([readText(pathIn(folder)), await readManifest(folder)]).toEqual(before);
});

it('notices a changed or missing file, and then saves even a poorer report', async () => {
  const { folder } = madeUpSession();
  const path = pathIn(folder);
  await saveReports(folder, [REPORT]);
  expect((await verifyReports(folder)).problems).toEqual([]);
  writeFileSync(path, readText(path).replace('FIRST', 'WORST'));
  expect((await verifyReports(folder)).problems).toEqual([`${path} does not match its saved hash.`]);
  rmSync(path);
  expect((await verifyReports(folder)).problems).toEqual([`${path} is missing.`]);
  await saveReports(folder, [{ ...REPORT, reports: ['FIRST'] }]);
  expect(readText(path)).toContain('FIRST');
});

it('lists no report whose file could not be written', async () => {
  const { folder } = madeUpSession();
  mkdirSync(pathIn(folder), { recursive: true });
  await expect(saveReports(folder, [REPORT])).rejects.toThrow('EISDIR');
  expect(await listSavedReports(folder)).toEqual([]);
});

it('loses none of several reports that are saved at once', async () => {
  const { folder } = madeUpSession();
  const ids = ['a', 'b', 'c', 'd'];
  await Promise.all(ids.map((taskId) => saveReports(folder, [{ ...REPORT, taskId }])));
  expect((await listSavedReports(folder)).map(({ taskId }) => taskId).sort()).toEqual(ids);
});

it('lists the fuller of two files when a subagent ran on across a clear', async () => {
  const [before, after] = [madeUpSession(), madeUpSession()];
  await saveReports(before.folder, [REPORT]);
  await saveReports(after.folder, [{ ...REPORT, status: 'killed', reports: [] }]);
  await updateManifest(after.folder, (manifest) => void Object.assign(manifest, { clearedFrom: before.id }));
  expect(await listSavedReports(after.folder)).toMatchObject([{ path: pathIn(before.folder) }]);
});

it("recovers a report from our copy when the subagent's own transcript was cut short", async () => {
  const session = await savedSession();
  const agent = conversation({ isSidechain: true });
  const prompt = agent.user('look');
  session.writeSide('subagents/agent-a1.jsonl', prompt + agent.reply('FOUND'));
  await session.save();
  session.writeSide('subagents/agent-a1.jsonl', prompt);
  await session.save();
  expect(await recoverReports(session.folder, session.path)).toMatchObject([{ reports: ['FOUND'] }]);
});

it('keeps a whole report when a notice repeats it cut short, or an older status arrives late', () => {
  const agents = new AgentList();
  const report = 'x'.repeat(300);
  agents.add({ agentId: 'a', status: 'completed', report }, '2');
  agents.add({ agentId: 'a', status: 'completed', report: report.slice(0, 250) }, '3');
  expect(agents.add({ agentId: 'a', status: 'running' }, '1')).toMatchObject({ status: 'completed', report });
});
