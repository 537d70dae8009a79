import { readdirSync, readFileSync } from 'node:fs';
import * as z from 'zod/mini';
import { parseStored, processIdentitySchema, readStored, writeStored } from '../store/format.ts';
import { explain, hasCode, ifExistsSync } from '../system/errors.ts';
import { makePrivateDir } from '../system/fs/durable.ts';
import { withLock } from '../system/fs/lock.ts';
import { stateDir } from '../system/fs/paths.ts';
import { isAlive } from '../system/process/identity.ts';
import { compareText } from '../system/text/plain.ts';

const name = z.string().check(z.regex(/^\w[\w.-]*$/));

const taskSchema = z.object({
  /** Unique across runs; names the record and the log's folder. */
  key: name,
  id: name,
  status: z.enum(['running', 'completed', 'failed', 'stopped', 'lost']),
  exitCode: z.nullable(z.int()),
  command: z.string(),
  description: z.string(),
  cwd: z.string(),
  /** The repository, or else the folder, that its session was started in. */
  project: z.string(),
  sessionId: z.nullable(z.string()),
  startedAt: z.string(),
  endedAt: z.nullable(z.string()),
  /** False for a command that ends with Claude Code. */
  kept: z.boolean(),
  /** The keeper, or until one has started, the process that made this record. */
  watcher: processIdentitySchema,
  /** The command's shell, which leads its process group. */
  process: z.optional(processIdentitySchema),
  /** What was still running in the shell's process group when the shell exited. */
  leftBehind: z.optional(z.array(processIdentitySchema)),
  /** The file or pipe that the command writes to. */
  writesTo: z.optional(z.string()),
  /** Its session has moved to the background, and another Claude Code has taken over its proxy. */
  moved: z.optional(z.boolean()),
  stopRequested: z.optional(z.boolean()),
  /** Whether an agent has been told how it ended. */
  reported: z.optional(z.boolean()),
  /** When the agent was told, if that was later than the end. */
  reportedAt: z.optional(z.string()),
});

export type Task = z.infer<typeof taskSchema>;

export function taskLogDir(key: string): string {
  return stateDir('task-logs', key);
}

export async function createTask(task: Task): Promise<void> {
  await makePrivateDir(stateDir('tasks'));
  await writeStored(taskRecordPath(task.key), task);
}

/** Applies what `change` returns, under the task's lock. Undefined if the task has been removed. */
export function updateTask(key: string, change: (task: Task) => Partial<Task> | undefined): Promise<Task | undefined> {
  return withLock(`${taskLogDir(key)}/lock`, async () => {
    const task = await readStored(taskRecordPath(key), taskSchema);
    const changes = task && change(task);
    if (!task || !changes) return task;
    await writeStored(taskRecordPath(key), { ...task, ...changes });
    return { ...task, ...changes };
  });
}

/** The changes that end a running task. A null exit code means that something cut it short. */
export function ending(task: Task, exitCode: number | null | 'unknown'): Partial<Task> | undefined {
  if (task.status !== 'running') return undefined;
  const endedAt = new Date().toISOString();
  if (exitCode === 'unknown') return { status: 'lost', endedAt };
  const status = task.stopRequested || exitCode === null ? 'stopped' : exitCode === 0 ? 'completed' : 'failed';
  return { status, exitCode, endedAt };
}

/** A task with its actual status: `lost` if all that could have recorded its end is gone, as after a reboot. */
export function readTask(key: string): Task | undefined {
  const task = readRecord(key);
  if (task?.status !== 'running' || isAlive(task.watcher) || (task.process && isAlive(task.process))) return task;
  // The keeper may have recorded the end, and exited, since we read the file.
  const again = readRecord(key);
  return again?.status === 'running' && again.watcher.pid === task.watcher.pid ? { ...again, status: 'lost' } : again;
}

/** A task as it was stored, without a look at its processes. */
export function readRecord(key: string): Task | undefined {
  const path = taskRecordPath(key);
  const text = ifExistsSync(() => readFileSync(path, 'utf8'));
  return text === undefined ? undefined : parseStored(path, text, taskSchema);
}

/** Every task, oldest first. A record that cannot be read hides no other. */
export function listTasks(onUnreadable?: (problem: string) => void): Task[] {
  return readTasks(listTaskKeys(), onUnreadable);
}

export function listTaskKeys(): string[] {
  const files = ifExistsSync(() => readdirSync(stateDir('tasks'))) ?? [];
  return files.filter((file) => file.endsWith('.json')).map((file) => file.slice(0, -'.json'.length));
}

export function readTasks(keys: string[], onUnreadable?: (problem: string) => void): Task[] {
  const tasks: Task[] = [];
  for (const key of keys) {
    try {
      const task = readTask(key);
      if (task) tasks.push(task);
    } catch (error) {
      if (!hasCode(error, 'DAMAGED_FILE', 'NEWER_FORMAT', 'EACCES', 'EISDIR')) throw error;
      onUnreadable?.(explain(error));
    }
  }
  return tasks.sort((a, b) => compareText(a.startedAt, b.startedAt));
}

export function taskRecordPath(key: string): string {
  return stateDir('tasks', `${key}.json`);
}

export function keyStartOf(taskId: string): string {
  return taskId.replace(/\W/g, '_');
}
