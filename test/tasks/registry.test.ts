import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createLogWriter, readLog } from '../../src/registry/log.ts';
import { ending, readRecord, readTask, taskLogDir, updateTask } from '../../src/registry/registry.ts';
import { identifySelf } from '../../src/system/process/identity.ts';
import { record } from '../../src/tasks/keeper/keeping.ts';
import { removeTask } from '../../src/tasks/remove.ts';
import { madeUpTask } from './made-up-task.ts';

const DEAD = { ...identifySelf(), startTime: '1' };

it('never replaces a recorded end', async () => {
  const { key } = await madeUpTask();
  for (const exitCode of [7, null, 'unknown']) await updateTask(key, (task) => ending(task, exitCode));
  expect(readTask(key)).toMatchObject({ status: 'failed', exitCode: 7 });
});

it('calls a command lost only when both it and its keeper are gone', async () => {
  const statusWith = async (fields) => readTask((await madeUpTask(fields)).key).status;
  expect(await statusWith({ process: DEAD })).toBe('running');
  expect(await statusWith({ watcher: DEAD, process: identifySelf() })).toBe('running');
  expect(await statusWith({ watcher: DEAD, process: DEAD })).toBe('lost');
});

it('loses none of several changes made at once, and does not bring a removed task back', async () => {
  const task = await madeUpTask();
  await Promise.all(['moved', 'reported', 'kept'].map((name) => updateTask(task.key, () => ({ [name]: true }))));
  expect(readRecord(task.key)).toMatchObject({ moved: true, reported: true, kept: true });
  await removeTask(task);
  await updateTask(task.key, () => task);
  expect(readRecord(task.key)).toBeUndefined();
});

it("keeps a keeper from changing the record of another's command", async () => {
  const { key } = await madeUpTask({ watcher: { ...DEAD, pid: process.pid + 1 } });
  await record(key, (task) => ending(task, 0));
  expect(readRecord(key).status).toBe('running');
});

it("removes a task's log, and nothing else in its folder", async () => {
  const task = await madeUpTask();
  const log = createLogWriter(taskLogDir(task.key), 800);
  log.write(Buffer.from('output'));
  log.close();
  writeFileSync(join(taskLogDir(task.key), 'notes.txt'), 'mine');
  await removeTask(task);
  expect(readdirSync(taskLogDir(task.key))).toEqual(['notes.txt']);
});

it('goes on with a log whose folder was deleted, and marks the gap', () => {
  const log = createLogWriter(taskLogDir('b1'), 800);
  log.write(Buffer.from('early'));
  rmSync(taskLogDir('b1'), { recursive: true });
  log.write(Buffer.from('late'));
  log.close();
  expect(String(readLog(taskLogDir('b1'), 0, 100).bytes)).toMatch(/5 bytes of output were dropped here\]\nlate$/);
});
