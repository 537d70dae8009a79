// What tests import. The other files here also serve the demo and the benchmark, which run without vitest.
import { mkdtempSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { createDesk, filesUnder, readText } from './desk.ts';

export { filesUnder, readJson, readText, textsUnder } from './desk.ts';
export * from './keep-going.ts';
export * from './model.ts';
export * from './pinned.ts';
export { kill } from './processes.ts';
export * from './releases.ts';
export { slowOurServer } from './slow-server.ts';
export { pressUntil } from './terminal.ts';
export { USER_HOOKS } from './user-hooks.ts';
export { until } from './wait.ts';

/** A desk that is cleared when the test ends. */
export async function openDesk(options = {}) {
  const desk = await createDesk(options);
  onTestFinished(({ task }) => {
    if (task.result?.state === 'fail') console.error(describeEnd(desk));
    return desk.close();
  });
  return desk;
}

/** What a failure that does not come back can still be understood from. */
function describeEnd({ model, state }) {
  const requests = model.turns.slice(-6).map(({ last }) => JSON.stringify(last.slice(-400)));
  const log = filesUnder(join(state, 'logs')).flatMap((file) => readText(file).trim().split('\n').slice(-12));
  return ['The last requests:', ...requests, 'Our log:', ...log.map((line) => line.slice(0, 400))].join('\n');
}

/** An empty folder inside the test's scratch home. */
export const scratchDir = () => mkdtempSync(join(homedir(), 'scratch-'));
export * from './fake-child.ts';
export * from './mounts.ts';
export * from './transcripts.ts';
