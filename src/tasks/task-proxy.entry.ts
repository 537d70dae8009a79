// The proxy is what Claude Code sees of a kept command: it lives as long as the command does, and exits as it did.

import { spawnSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { explain } from '../system/errors.ts';
import { type Exit, exitLike, toExit } from '../system/process/exit.ts';
import { startKeeper } from './keeper-link.ts';

const PARENT_POLL_MS = 1000;

const [key = '', maxLogBytes = '', ...argv] = process.argv.slice(2);
// With no arguments, the shell prefix is only finding out whether we can run.
if (!key) process.exit();
process.title = 'claude-safe task-proxy';

void leaveWithClaude(process.ppid).catch(() => process.exit(1));
void runKept()
  .catch((error: unknown) => runDirectly(explain(error)))
  .then(exitLike);

async function runKept(): Promise<Exit> {
  const keeper = startKeeper({ key, maxLogBytes: Number(maxLogBytes), argv, env: process.env, hasProxy: true });
  const failure = await keeper.failure;
  if (failure) return runDirectly(failure);
  const exit = await keeper.closed;
  if (!exit)
    process.stderr.write(
      '[claude-safe: the process that watched this command was killed, so its exit code is unknown.]\n',
    );
  return exit ?? { code: 1 };
}

function runDirectly(reason: string): Exit {
  process.stderr.write(`[claude-safe: this command will end with Claude Code. ${reason}]\n`);
  const [file = '', ...args] = argv;
  const { status, signal } = spawnSync(file, args, { stdio: 'inherit' });
  return toExit(status, signal);
}

async function leaveWithClaude(claudePid: number): Promise<void> {
  const pause = (): Promise<void> => sleep(PARENT_POLL_MS, undefined, { ref: false });
  await pause();
  // Loaded once the command is under way, but no later, since an upgrade removes the file.
  const [registry] = await Promise.allSettled([import('../registry/registry.ts')]);
  while (process.ppid === claudePid) await pause();
  if (registry.status === 'rejected') throw registry.reason;
  const task = registry.value.readRecord(key);
  // We stay if the session has moved to the background, since its new process watches us. We also stay for a
  // foreground command, which has no record: its keeper would take our exit for Esc.
  if (task && !task.moved) process.exit(1);
}
