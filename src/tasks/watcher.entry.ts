// The keeper of a command that it did not start. It copies the output from Claude Code's file, and records the end.

import { readFileSync } from 'node:fs';
import { open, rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { OUTPUT_MARK } from '../claude/cli/task-output.ts';
import { ifExistsSync } from '../system/errors.ts';
import { readChunks } from '../system/fs/ranges.ts';
import { logFault } from '../system/log-fault.ts';
import { identifySelf, isAlive } from '../system/process/identity.ts';
import { waitUntil } from '../system/time.ts';
import { createLogWriter } from './log.ts';
import { ending, readTask, taskLogDir, updateTask } from './registry.ts';
import { stopTask } from './stop.ts';
import type { WatcherOrder } from './take-over.ts';

const POLL_MS = 200;
/** The recorder writes the exit code as soon as the command has ended. */
const EXIT_CODE_MS = 1000;

process.title = 'claude-safe keeper';
watch(JSON.parse(process.argv[2] ?? '')).catch((error: unknown) => logFault('a keeper failed', error));

async function watch({ key, shell, maxLogBytes, exitCodeFile, output, endsWith }: WatcherOrder): Promise<void> {
  // Held open, since Claude Code may delete it.
  const file = output ? await open(output, 'r') : undefined;
  const log = createLogWriter(taskLogDir(key), maxLogBytes);
  let copied = 0;
  async function copy(): Promise<void> {
    for await (const chunk of file ? readChunks(file, copied, (await file.stat()).size) : []) {
      copied += chunk.length;
      log.write(Buffer.from(chunk.toString('latin1').replace(OUTPUT_MARK, ''), 'latin1'));
    }
  }

  await updateTask(key, () => ({ kept: !endsWith, watcher: identifySelf(), process: shell }));
  process.on('SIGTERM', () => void stopTask(key));
  while (isAlive(shell)) {
    await copy();
    // Not awaited, since a stop waits for the record that we write below.
    if (endsWith && !isAlive(endsWith) && !readTask(key)?.stopRequested) void stopTask(key, { reported: true });
    await sleep(POLL_MS);
  }
  const readCode = (): string => (exitCodeFile && ifExistsSync(() => readFileSync(exitCodeFile, 'utf8'))) || '';
  await waitUntil(() => readCode() !== '', EXIT_CODE_MS);
  await copy();
  log.close();
  await file?.close();
  await updateTask(key, (task) => ending(task, readCode() ? Number(readCode()) : null));
  if (exitCodeFile) await rm(exitCodeFile, { force: true });
}
