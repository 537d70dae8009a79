import { type ChildProcess, spawn } from 'node:child_process';
import type { SessionFolder } from '../store/session-folder.ts';
import { SafeError } from '../system/errors.ts';
import { packageFile } from '../system/fs/paths.ts';
import { hiddenDescriptors } from '../system/process/descriptors.ts';
import { nodeProgram } from '../system/process/node-program.ts';
import type { ReplicaConfig } from './config.ts';
import type { PullResult, PushResult } from './results.ts';

/** How long an exit waits for the last push. */
export const EXIT_WAIT_MS = 10_000;

export type Jobs = {
  push: { input: { folder: SessionFolder; checks: boolean; isLast: boolean }; result: PushResult };
  pull: { input: { session: string; backupDir: string }; result: PullResult[] };
  holdsAllOf: { input: { folder: SessionFolder }; result: boolean };
};

/** The first news of a pull says that the store has answered. The rest count the bytes to fetch and those fetched. */
export type News = { more?: number; done?: number };
export type Request = { id: number; config: ReplicaConfig; job: keyof Jobs; input: unknown };
export type Answer = { id: number } & (
  | { result: unknown }
  | { news: News }
  | { failure: { code: string; message: string } }
);

/** Gives jobs to the replica's own process, which is started for the first one, and again if it has died. */
export class ReplicaWorker {
  private child: ChildProcess | undefined;
  private readonly listeners = new Map<number, (answer: Answer) => void>();
  private lastId = 0;

  constructor(private readonly config: ReplicaConfig) {}

  run<Name extends keyof Jobs>(
    job: Name,
    input: Jobs[Name]['input'],
    onNews?: (news: News) => void,
  ): Promise<Jobs[Name]['result']> {
    const id = ++this.lastId;
    return new Promise((resolve, reject) => {
      this.child ??= this.start();
      this.listeners.set(id, (answer) => {
        if ('news' in answer) return onNews?.(answer.news);
        this.listeners.delete(id);
        if ('result' in answer) resolve(answer.result as Jobs[Name]['result']);
        else reject(new SafeError(answer.failure.code, answer.failure.message));
      });
      this.child.send({ id, config: this.config, job, input } satisfies Request);
    });
  }

  /** Ends the process at once, which is safe at any moment of any job. Jobs that are under way fail. */
  stop(): void {
    if (this.child) this.lose(this.child, 'was stopped');
  }

  private start(): ChildProcess {
    // In a session of its own, so that a hang-up or Ctrl-C does not end it before the last push.
    const child = spawn(nodeProgram(), [packageFile('dist/replica.cjs')], {
      cwd: '/',
      detached: true,
      stdio: ['ignore', 'ignore', 'ignore', ...hiddenDescriptors(), 'ipc'],
    });
    child.on('message', (answer: Answer) => this.listeners.get(answer.id)?.(answer));
    child.on('error', (error) => this.lose(child, `failed (${error.message})`));
    child.on('exit', (code, signal) => this.lose(child, `ended unexpectedly (${signal ?? `exit code ${code}`})`));
    return child;
  }

  private lose(child: ChildProcess, how: string): void {
    if (this.child !== child) return;
    this.child = undefined;
    child.kill('SIGKILL');
    // A process that hangs on a network disk can outlast even that signal, and must not keep us alive.
    child.unref();
    child.channel?.unref();
    const failure = { code: 'REPLICA_PROCESS', message: `The replica's process ${how}.` };
    for (const [id, listen] of this.listeners) listen({ id, failure });
  }
}
