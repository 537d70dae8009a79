// Does each kind of durable write in a loop, and prints a line once one is acknowledged. The test kills it anywhere.

import { rmSync, writeSync } from 'node:fs';
import { emptyDigest } from '../../src/claude/transcript/digest.ts';
import { saveCheckpoint } from '../../src/handoff/checkpoint.ts';
import { ending, updateTask } from '../../src/registry/registry.ts';
import { saveReports } from '../../src/reports/saved.ts';
import { registerTask } from '../../src/tasks/start.ts';
import { backUp } from '../../src/transcripts/backup.ts';
import { restoreSession } from '../../src/transcripts/restore.ts';
import { madeUpSession } from '../rig/transcripts.ts';

const [id, round] = process.argv.slice(2);
const { folder, path, cwd, talk, append } = madeUpSession({ id });
const acknowledge = (fact) => writeSync(1, `${JSON.stringify(fact)}\n`);

const writes = [
  async (name) => {
    append('\n', talk.user(`${name} ${'x'.repeat(50_000)}`));
    acknowledge({ snapshot: (await backUp(folder, path, { snapshot: 'manual' })).snapshot, name });
  },
  async (name) => {
    const report = { taskId: name, description: name, status: 'running', reports: [], unfinished: [] };
    await saveReports(folder, [report]);
    await saveReports(folder, [{ ...report, status: 'completed', reports: [`report ${name}`] }]);
    acknowledge({ report: name });
  },
  async (name) => {
    await registerTask({ key: name, id: name, command: name, description: '', cwd, project: cwd, sessionId: id });
    await updateTask(name, (task) => ending(task, 7));
    acknowledge({ task: name });
  },
  async () => {
    rmSync(path, { force: true });
    await restoreSession(folder, { cwd });
  },
  async (name) => {
    await saveCheckpoint(
      folder,
      { input: { task: 'one task', nextAction: `Edit ${name}.ts`, completedSteps: [name] } },
      emptyDigest(),
    );
    acknowledge({ step: name });
  },
];

await writes[0](`first${round}`);
for (let n = Number(round); ; n++) await writes[n % writes.length](`r${round}n${n}`);
