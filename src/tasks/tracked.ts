import { open } from 'node:fs/promises';
import pLimit from 'p-limit';
import { ifExists } from '../system/errors.ts';
import { readChunks, withFile } from '../system/fs/ranges.ts';
import { identify } from '../system/process/identity.ts';
import { nativeSource } from '../system/process/table.ts';
import { waitUntil } from '../system/time.ts';
import { createLogWriter } from './log.ts';
import { ending, readTask, type Task, taskLogDir, updateTask } from './registry.ts';

/** How long a command that Claude Code killed on its way out may take to go. */
const DYING_MS = 2000;

/** A command that no keeper runs. We save its output from Claude Code's file and take Claude Code's word for its end. */
export type TrackedCommand = {
  /** False once a keeper has taken the command over, or it has been removed. */
  copyOutput(): Promise<boolean>;
  end(exitCode: number | null, reported: boolean): Promise<void>;
  /** Claude Code has ended. If it crashed, the command runs on, and is left in the registry as running. */
  endWithClaude(): Promise<void>;
};

export function trackCommand({ key, writesTo }: Task, maxLogBytes: number): TrackedCommand {
  const log = createLogWriter(taskLogDir(key), maxLogBytes);
  const inTurn = pLimit(1);
  let copied = 0;

  async function copyOutput(): Promise<boolean> {
    const isOurs = (): boolean => readTask(key)?.kept === false;
    const copy = withFile(open(writesTo ?? '', 'r'), async (file) => {
      // A keeper takes over before its command writes, so bytes that were there before this check are ours to copy.
      const { size } = await file.stat();
      if (!isOurs()) return;
      for await (const chunk of readChunks(file, copied, size)) {
        log.write(chunk);
        copied += chunk.length;
      }
    });
    await ifExists(copy);
    return isOurs();
  }

  async function end(exitCode: number | null, reported: boolean): Promise<void> {
    const isOurs = await inTurn(copyOutput);
    log.close();
    if (isOurs) await updateTask(key, (task) => (task.kept ? undefined : { ...ending(task, exitCode), reported }));
  }

  async function endWithClaude(): Promise<void> {
    if (!(await inTurn(copyOutput))) return;
    const firstWriter = (): number | undefined => (writesTo ? nativeSource.writersOf(writesTo)[0] : undefined);
    await waitUntil(() => firstWriter() === undefined, DYING_MS, 100);
    const pid = firstWriter();
    const survivor = pid && identify(pid);
    await (survivor ? updateTask(key, () => ({ process: survivor })) : end(null, false));
  }

  return { copyOutput: () => inTurn(copyOutput), end, endWithClaude };
}
