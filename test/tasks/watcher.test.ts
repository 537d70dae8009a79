// The program that a session of an earlier release starts after an upgrade, with the orders that such a session gives.
// @module-tag slow

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { readLog } from '../../src/registry/log.ts';
import { readRecord, taskLogDir } from '../../src/registry/registry.ts';
import { stateDir } from '../../src/system/fs/paths.ts';
import { isAlive } from '../../src/system/process/identity.ts';
import { PROJECT_ROOT } from '../rig/pinned.ts';
import { until } from '../rig/wait.ts';
import { madeUpTask, startShell } from './made-up-task.ts';

const UNTIL_STDIN_ENDS = 'echo ready; read -r line';

async function startWatcher(order) {
  const argument = JSON.stringify({ maxLogBytes: 800, ...order });
  const watcher = spawn(process.execPath, [join(PROJECT_ROOT, 'dist/watcher.cjs'), argument]);
  onTestFinished(() => watcher.kill('SIGKILL'));
  const exited = once(watcher, 'exit');
  await until('it to take over', () => watcher.exitCode !== null || readRecord(order.key).watcher.pid === watcher.pid);
  return { exited };
}

it('keeps a command that timed out, with its output and its exit code', async () => {
  const { key } = await madeUpTask();
  const { child, identity } = await startShell(UNTIL_STDIN_ENDS);
  const [output, exitCodeFile] = ['output', 'code'].map((name) => stateDir(name));
  writeFileSync(output, 'early ');
  const { exited } = await startWatcher({ key, shell: identity, output, exitCodeFile });
  expect(readRecord(key)).toMatchObject({ status: 'running', kept: true });
  appendFileSync(output, 'late');
  writeFileSync(exitCodeFile, '3\n');
  child.stdin.end();
  await exited;
  expect(readRecord(key)).toMatchObject({ status: 'failed', exitCode: 3 });
  expect(String(readLog(taskLogDir(key), 0, 100).bytes)).toBe('early late');
  expect(existsSync(exitCodeFile)).toBe(false);
});

it('stops a Monitor once its Claude Code is gone', async () => {
  const { key } = await madeUpTask();
  const [monitor, claude] = await Promise.all([startShell(UNTIL_STDIN_ENDS), startShell(UNTIL_STDIN_ENDS)]);
  const { exited } = await startWatcher({ key, shell: monitor.identity, endsWith: claude.identity });
  claude.child.stdin.end();
  await exited;
  expect(isAlive(monitor.identity)).toBe(false);
  expect(readRecord(key)).toMatchObject({ status: 'stopped', kept: false, reported: true });
});
