import { setTimeout as sleep } from 'node:timers/promises';
import { type Task, updateTask } from '../../registry/registry.ts';
import type { Exit } from '../../system/process/exit.ts';
import { waitUntil } from '../../system/time.ts';
import type { KeeperMessage } from '../keeper-link.ts';

export const POLL_MS = 100;
export const RECORD_RETRY_MS = 2000;
/** About an hour of retries, for a disk that is full when the command ends. */
const RECORD_TRIES = 1800;

/** The process that started this keeper: a proxy, a supervisor, or `tasks run`. */
export type Starter = {
  isConnected(): boolean;
  tell(message: KeeperMessage): void;
  /** Tells it that there is nothing more to wait for. */
  release(): void;
  /** Set once Claude Code has said that a followed command has ended. */
  reportedEnd?: { exitCode: number | null };
};

export type Changes = (task: Task) => Partial<Task> | undefined;

export type KeptCommand = {
  /** A Monitor has none that we can read. */
  output: AsyncIterable<Buffer> | undefined;
  /** Whether output may go on after the command's shell has exited. */
  mayOutliveShell: boolean;
  ended: Promise<{ exit?: Exit; changes: Changes }>;
};

export function poll(condition: () => boolean): Promise<boolean> {
  return waitUntil(condition, Number.POSITIVE_INFINITY, POLL_MS);
}

/** Changes the task's record, unless another keeper has taken it over. */
export async function record(key: string, changes: Changes): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      await updateTask(key, (task) => (task.watcher.pid === process.pid ? changes(task) : undefined));
      return;
    } catch (error) {
      if (tries === RECORD_TRIES) throw error;
      await sleep(RECORD_RETRY_MS);
    }
  }
}
