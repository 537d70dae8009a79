import { randomBytes } from 'node:crypto';
import { createTask, readTask, type Task } from '../registry/registry.ts';
import { SafeError } from '../system/errors.ts';
import { projectRoot } from '../system/fs/repository.ts';
import { identifySelf } from '../system/process/identity.ts';
import { shellQuote } from '../system/text/plain.ts';
import { startKeeper } from './keeper-link.ts';
import { removeTask } from './remove.ts';

type Basics = Pick<Task, 'key' | 'id' | 'command' | 'description' | 'cwd' | 'project' | 'sessionId' | 'writesTo'>;

/** Records a running task that this process watches, until a keeper takes it over. */
export async function registerTask(basics: Basics): Promise<Task> {
  const startedAt = new Date().toISOString();
  const task: Task = {
    ...basics,
    project: projectRoot(basics.project),
    status: 'running',
    exitCode: null,
    startedAt,
    endedAt: null,
    kept: false,
    watcher: identifySelf(),
  };
  await createTask(task);
  return task;
}

/** Starts a command of the user's under a keeper. One word is a shell command; several are a program and its arguments. */
export async function runTask(
  words: string[],
  options: { description: string; cwd: string; maxLogBytes: number },
): Promise<Task> {
  const { description, cwd, maxLogBytes } = options;
  const id = `t${randomBytes(4).toString('hex')}`;
  const command = words.length === 1 ? words.join('') : words.map(shellQuote).join(' ');
  const sessionId = process.env.CLAUDE_SESSION_ID || null;
  const task = await registerTask({ key: id, id, command, description, cwd, project: cwd, sessionId });
  const shell = words.length === 1 && /\/(ba|z)sh$/.test(process.env.SHELL ?? '') ? process.env.SHELL : undefined;
  const argv = [shell ?? '/bin/sh', '-c', command];
  const keeper = startKeeper({ key: id, maxLogBytes, argv, env: process.env, hasProxy: false });
  const failure = await keeper.failure;
  keeper.disconnect();
  if (!failure) return readTask(id) ?? task;
  await removeTask(task);
  throw new SafeError('TASK_NOT_STARTED', `The command could not be started. ${failure}`);
}
