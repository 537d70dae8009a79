// What Claude Code sees of a kept command: it lives as long as the command does, and exits as it did.

import { spawnSync } from 'node:child_process';
import { explain } from '../system/errors.ts';
import type { Exit } from '../system/process/exit.ts';
import { exitLike, toExit } from '../system/process/exit.ts';
import { startKeeper } from './keeper-link.ts';

const PARENT_POLL_MS = 1000;

const [key = '', maxLogBytes = '', ...argv] = process.argv.slice(2);
// With no arguments, the shell prefix is only finding out whether we can run.
if (!key) process.exit();
process.title = 'claude-safe task-proxy';

const parent = process.ppid;
const watchingParent = setInterval(async () => {
  if (process.ppid === parent) return;
  clearInterval(watchingParent);
  // A session that moves to the background goes on watching this process.
  const [task] = await Promise.allSettled([import('./registry.ts').then(({ readTask }) => readTask(key))]);
  if (task.status === 'rejected' || !task.value?.moved) process.exit(1);
}, PARENT_POLL_MS).unref();

void runKept().then((exit) => exitLike(exit ?? runDirectly()));

/** Undefined if the command never started. */
async function runKept(): Promise<Exit | undefined> {
  let hasStarted = false;
  let reason = 'Its keeper did not start.';
  try {
    for await (const news of startKeeper({ key, argv, maxLogBytes: Number(maxLogBytes), relays: true })) {
      if ('exit' in news) return news.exit;
      if ('failed' in news) reason = news.failed;
      else hasStarted = true;
    }
  } catch (error) {
    reason = explain(error);
  }
  const note = hasStarted
    ? "this command's keeper was killed, so its exit code is unknown."
    : `this command cannot be kept. ${reason}`;
  process.stderr.write(`[claude-safe: ${note}]\n`);
  return hasStarted ? { code: 1 } : undefined;
}

function runDirectly(): Exit {
  const [file = '', ...args] = argv;
  const { status, signal } = spawnSync(file, args, { stdio: 'inherit' });
  return toExit(status, signal);
}
