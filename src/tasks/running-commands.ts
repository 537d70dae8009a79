import { existsSync, realpathSync } from 'node:fs';
import { findTaskOutput, taskIdOfOutput } from '../claude/cli/task-output.ts';
import type { ToolFact } from '../claude/transcript/tool-facts.ts';
import type { Run, Session } from '../feature/run.ts';
import { findTask } from '../registry/lookup.ts';
import { createTask, ending, keyStartOf, readRecord, type Task, updateTask } from '../registry/registry.ts';
import { ifExistsSync, SafeError } from '../system/errors.ts';
import { packageFile } from '../system/fs/paths.ts';
import { isAlive, sendSignal } from '../system/process/identity.ts';
import { nativeSource } from '../system/process/table.ts';
import { waitUntil, withTimeout } from '../system/time.ts';
import { ExpectedCommands } from './expected-commands.ts';
import { type Keeper, startKeeper } from './keeper-link.ts';
import { registerTask } from './start.ts';

export const PROTECTS = 'background commands';
/** The prefix of a sandboxed command never asks for a keeper, so the hook does not wait long for it. */
const CLAIM_WAIT_MS = 1000;
const INSTANT_MS = 500;
const KEEPER_WAIT_MS = 5000;
const PROXY_POLL_MS = 250;

export type CommandCall = Extract<ToolFact, { kind: 'command-call' }>;
type Backgrounded = Extract<ToolFact, { kind: 'command-backgrounded' }>;

/** The background commands of one Claude Code process. Each gets a record and a keeper. All maps are by task id. */
export class RunningCommands {
  readonly expected: ExpectedCommands;
  /** The records as they were once a keeper had taken charge, in case the registry is deleted. */
  private readonly records = new Map<string, Task | undefined>();
  /** The pid of the proxy of each command that a keeper started. A proxy's death alone means nothing. */
  private readonly proxies = new Map<string, number>();
  /** The keepers of the commands that Claude Code started itself, and that end with it. */
  private readonly followers = new Map<string, Keeper>();
  private readonly maxLogBytes: number;

  constructor(
    private readonly run: Run,
    private readonly onChange: () => void,
  ) {
    const { keepTasks, keepTimedOut, taskLogMaxMegabytes } = run.settings;
    this.expected = new ExpectedCommands(run.files, keepTasks && keepTimedOut);
    this.maxLogBytes = Math.floor(taskLogMaxMegabytes * 1e6);
  }

  /** The commands that would outlive Claude Code, and whose proxies it is still waiting for. */
  get keptIds(): string[] {
    return [...this.proxies].flatMap(([id, pid]) => (this.has(id) && sendSignal(pid, 0) ? id : []));
  }

  get followedCount(): number {
    return this.followers.size;
  }

  has(taskId: string): boolean {
    return this.records.has(taskId);
  }

  /** A command that came along when its session moved has the key of the run that started it. */
  keyOf(taskId: string): string {
    return (!this.has(taskId) && findTask(taskId, this.run.cwd)?.key) || this.newKey(taskId);
  }

  /** Answers the shell prefix with the arguments for a proxy, or with nothing for a command that is to run as it is. */
  async claim(pid: number, script: string): Promise<string> {
    const taskId = taskIdOfOutput(await nativeSource.stdoutOf(pid));
    if (!taskId || !(await this.expected.claim(taskId, script))) return '';
    this.proxies.set(taskId, pid);
    const watching = setInterval(() => {
      if (sendSignal(pid, 0)) return;
      clearInterval(watching);
      this.run.log.info({ taskId }, 'a task proxy ended');
      this.proxies.delete(taskId);
      this.onChange();
    }, PROXY_POLL_MS).unref();
    return `${this.newKey(taskId)} ${this.maxLogBytes}`;
  }

  /** Claude Code may exit right after the hook that calls this, so it returns only once a keeper is in charge. */
  async add(
    call: CommandCall,
    { taskId, toolUseId, outputPath }: Backgrounded,
    session: Session,
    cwd = session.cwd,
  ): Promise<void> {
    if (this.has(taskId)) return;
    this.records.set(taskId, undefined);
    const output = call.isMonitor ? undefined : (outputPath ?? findTaskOutput(taskId, session));
    const { key } = await registerTask({
      key: this.newKey(taskId),
      id: taskId,
      command: call.command,
      description: call.description,
      cwd,
      project: session.cwd,
      sessionId: session.id,
      writesTo: output && ifExistsSync(() => realpathSync(output)),
    });
    if (call.inBackground && this.run.settings.keepTasks) {
      this.expected.confirm(toolUseId, taskId);
      await waitUntil(() => this.proxies.has(taskId), CLAIM_WAIT_MS);
    }
    if (!this.proxies.has(taskId) || !(await this.awaitKeeper(taskId, key))) await this.follow(call, taskId, key);
    this.records.set(taskId, readRecord(key));
    this.onChange();
  }

  /** Claude Code has told the agent of this command's end. */
  async noteEnd(taskId: string, exitCode: number | null): Promise<void> {
    if (!this.has(taskId)) return;
    const follower = this.followers.get(taskId);
    follower?.reportEnd(exitCode);
    await this.finish(taskId, exitCode, true);
  }

  /** Claude Code has ended. Each keeper finds out whether its command has ended too. */
  async finishAll(): Promise<void> {
    await Promise.all([...this.followers.keys()].map((taskId) => this.finish(taskId, null, false)));
  }

  /** Another Claude Code has taken the proxies over. Returns the ids of their commands. */
  async handOver(): Promise<string[]> {
    const ids = this.keptIds;
    this.proxies.clear();
    await Promise.all(ids.map((id) => updateTask(this.newKey(id), () => ({ moved: true }))));
    return ids;
  }

  async restoreRecords(): Promise<void> {
    for (const task of this.records.values())
      if (task && isAlive(task.watcher) && !readRecord(task.key)) await createTask(task);
  }

  private async awaitKeeper(taskId: string, key: string): Promise<boolean> {
    const hasEnded = (): boolean => !this.keptIds.includes(taskId);
    await waitUntil(() => readRecord(key)?.process !== undefined || hasEnded(), KEEPER_WAIT_MS);
    // If a command ends just after this hook, old releases miss that and wait for it for ever. Without us a very short
    // command would have ended before the hook, so we give it the time to end now.
    if (this.run.live.quirks.missesEarlyCommandEnds) await waitUntil(hasEnded, INSTANT_MS);
    if (readRecord(key)?.kept) {
      this.run.messages.recovered(PROTECTS);
      return true;
    }
    const hint = existsSync(packageFile('dist'))
      ? '"claude-safe check" shows why.'
      : `${packageFile('dist')} is gone. Install claude-safe again.`;
    const fault = new SafeError(
      'NO_KEEPER',
      'The process that keeps them running did not start, so they end with Claude Code.',
      { hint },
    );
    this.run.messages.fault(PROTECTS, fault);
    return false;
  }

  private async follow({ isMonitor = false }: CommandCall, taskId: string, key: string): Promise<void> {
    const claude = await this.run.claude.identity;
    if (!claude) return;
    const keeper = startKeeper({ key, maxLogBytes: this.maxLogBytes, claude, isMonitor });
    this.followers.set(taskId, keeper);
    if (await withTimeout(KEEPER_WAIT_MS, keeper.failure)) return;
    void keeper.closed.then(() => this.followers.delete(taskId) && this.onChange());
  }

  /** Waits for the keeper to record the end. If no keeper could be started, we record it ourselves. */
  private async finish(taskId: string, exitCode: number | null, reported: boolean): Promise<void> {
    const follower = this.followers.get(taskId);
    if (follower) await withTimeout(KEEPER_WAIT_MS, follower.closed);
    follower?.disconnect();
    if (this.followers.delete(taskId)) this.onChange();
    await updateTask(this.newKey(taskId), (task) => {
      if (task.watcher.pid === process.pid) return { ...ending(task, exitCode), reported };
      return exitCode === null || task.reported ? undefined : { reported };
    });
  }

  private newKey(taskId: string): string {
    return `${keyStartOf(taskId)}.${this.run.id}`;
  }
}
