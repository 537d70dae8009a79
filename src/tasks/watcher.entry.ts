// A session that an earlier release started may run on through an upgrade. Its supervisor starts this program to keep a
// command that timed out, or to follow a Monitor. Nothing in this release starts it.

import { readFileSync } from 'node:fs';
import { open, rm } from 'node:fs/promises';
import { ending, updateTask } from '../registry/registry.ts';
import { ifExistsSync } from '../system/errors.ts';
import { logFault } from '../system/log-fault.ts';
import { identifySelf, isAlive, type ProcessIdentity } from '../system/process/identity.ts';
import { waitUntil } from '../system/time.ts';
import { poll, record } from './keeper/keeping.ts';
import { followFile, writeLog } from './keeper/output.ts';
import { stopTask } from './stop.ts';

/** That release's shell prefix writes the exit code as soon as the command has ended. */
const EXIT_CODE_MS = 1000;

type Order = {
  key: string;
  shell: ProcessIdentity;
  maxLogBytes: number;
  exitCodeFile?: string;
  /** Claude Code's file, which the command writes to. */
  output?: string;
  /** The command is stopped when this process is gone. */
  endsWith?: ProcessIdentity;
};

process.title = 'claude-safe keeper';
watch(JSON.parse(process.argv[2] ?? '')).catch((error: unknown) => logFault('a keeper failed', error));

async function watch({ key, shell, maxLogBytes, exitCodeFile, output, endsWith }: Order): Promise<void> {
  const file = output ? await open(output, 'r') : undefined;
  await updateTask(key, () => ({ kept: !endsWith, watcher: identifySelf(), process: shell }));
  process.on('SIGTERM', () => void stopTask(key));
  const ended = poll(() => !isAlive(shell) || (endsWith !== undefined && !isAlive(endsWith)));
  await (file ? writeLog(followFile(file, key, ended), key, maxLogBytes) : ended);
  if (isAlive(shell)) await stopTask(key, { reported: true });
  const readCode = (): string => (exitCodeFile && ifExistsSync(() => readFileSync(exitCodeFile, 'utf8'))) || '';
  await waitUntil(() => readCode() !== '', EXIT_CODE_MS);
  await record(key, (task) => ending(task, readCode() ? Number(readCode()) : null));
  if (exitCodeFile) await rm(exitCodeFile, { force: true });
}
