// A keeper that follows a command which Claude Code started itself.
// @module-tag slow

import { appendFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import { readRecord, updateTask } from '../../src/registry/registry.ts';
import { identify, identifySelf, isAlive } from '../../src/system/process/identity.ts';
import { followCommand } from '../../src/tasks/keeper/follow-command.ts';
import { kill } from '../rig/processes.ts';
import { until } from '../rig/wait.ts';
import { madeUpTask, startShell } from './made-up-task.ts';

const outputFile = () => join(process.env.HOME, 'b1.output');

/** A stand-in for Claude Code runs a command that writes to a file, and a keeper in this process follows it. */
async function follow() {
  const writesTo = outputFile();
  writeFileSync(writesTo, 'early ');
  const claude = await startShell(`sh -c 'echo $$ >&3; exec sleep 600' 3>&1 >>"${writesTo}" & read -r line`);
  const { key } = await madeUpTask({ writesTo });
  const starter = { isConnected: () => true, tell() {}, release() {} };
  const { output, ended } = await followCommand(key, { claude: claude.identity, isMonitor: false }, starter);
  const endedAs = ended.then(({ changes }) => changes(readRecord(key)));
  return { key, claude, shell: identify(Number(claude.printed)), starter, output, endedAs };
}

it('saves the last output, even from a file that Claude Code has deleted', async () => {
  const { starter, output, endedAs } = await follow();
  expect(String((await output.next()).value)).toBe('early ');
  appendFileSync(outputFile(), 'late');
  rmSync(outputFile());
  starter.reportedEnd = { exitCode: 3 };
  expect(await endedAs).toMatchObject({ status: 'failed', exitCode: 3 });
  expect(String(await buffer(output))).toBe('late');
});

it('lets the command run on when Claude Code crashes, and does not guess its exit code', async () => {
  const { key, claude, shell, output, endedAs } = await follow();
  const saved = buffer(output);
  kill(claude.identity.pid);
  await until('it to be kept', () => readRecord(key).kept || !isAlive(shell));
  expect(isAlive(shell)).toBe(true);
  kill(shell.pid);
  expect(await endedAs).toEqual({ status: 'lost', endedAt: expect.any(String) });
  expect(String(await saved)).toBe('early ');
});

it('leaves the log and the record to a keeper that has taken over', async () => {
  const { key, output, endedAs } = await follow();
  await updateTask(key, () => ({ kept: true, watcher: { ...identifySelf(), pid: process.ppid } }));
  expect(String(await buffer(output))).toBe('');
  expect(await endedAs).toBeUndefined();
});
