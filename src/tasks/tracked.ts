import { open } from 'node:fs/promises';
import { ifExists } from '../system/errors.ts';
import { createQueue } from '../system/queue.ts';
import { readChunks, withFile } from '../system/ranges.ts';
import { createLogWriter } from './log.ts';
import { ending, readTask, type Task, taskLogDir, updateTask } from './registry.ts';

/** A command that no keeper runs. We save its output from Claude Code's file and take Claude Code's word for its end. */
export type TrackedCommand = {
  /** False once a keeper has taken the command over, or it has been removed. */
  copyOutput(): Promise<boolean>;
  end(exitCode: number | null, reported: boolean): Promise<void>;
};

export function trackCommand({ key, writesTo }: Task, maxLogBytes: number): TrackedCommand {
  const log = createLogWriter(taskLogDir(key), maxLogBytes);
  const inTurn = createQueue();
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

  return {
    copyOutput: () => inTurn(copyOutput),
    async end(exitCode, reported) {
      const isOurs = await inTurn(copyOutput);
      log.close();
      if (isOurs) await updateTask(key, (task) => (task.kept ? undefined : { ...ending(task, exitCode), reported }));
    },
  };
}
