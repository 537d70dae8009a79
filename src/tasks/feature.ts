import { realpathSync } from 'node:fs';
import { findTaskOutput, taskIdOfOutput } from '../claude/cli/task-output.ts';
import type { HookEvent } from '../claude/hooks/events.ts';
import type { Entry } from '../claude/transcript/entries.ts';
import { parseTaskNotices } from '../claude/transcript/task-notices.ts';
import type { ToolFact } from '../claude/transcript/tool-facts.ts';
import type { Run, Session } from '../feature/run.ts';
import { ifExistsSync, SafeError } from '../system/errors.ts';
import { projectRoot } from '../system/fs/repository.ts';
import { isAlive } from '../system/process/identity.ts';
import { nativeSource } from '../system/process/table.ts';
import { repeat, waitUntil } from '../system/time.ts';
import { describeEnded, describeSurvivors } from './exit-notice.ts';
import { ExpectedCommands } from './expected-commands.ts';
import { findTask } from './lookup.ts';
import { endPrintRuns } from './print-exit.ts';
import { ProxyWatch } from './proxy-watch.ts';
import { recentTasks } from './recent.ts';
import { createTask, keyStartOf, readTask, type Task, updateTask } from './registry.ts';
import { RejoinedCommands } from './rejoined.ts';
import { registerTask } from './start.ts';
import { stopTask } from './stop.ts';
import { keepRunningCommand, watchMonitor } from './take-over.ts';
import { type TrackedCommand, trackCommand } from './tracked.ts';

const PROTECTS = 'background commands';
const COPY_OUTPUT_MS = 500;
/** The prefix of a sandboxed command never asks, so the hook does not wait long for it. */
const CLAIM_WAIT_MS = 1000;
const INSTANT_MS = 500;
const KEEPER_WAIT_MS = 5000;
/** Claude Code kills its commands, and records that, at most this long before it has gone. */
const EXITING_MS = 5000;

type Call = Extract<ToolFact, { kind: 'command-call' }>;
type Backgrounded = Extract<ToolFact, { kind: 'command-backgrounded' }>;

/** Puts every background command in the registry, has a keeper run those that it can, and passes stops on. */
export class BackgroundCommands {
  private readonly expected: ExpectedCommands;
  private readonly proxies: ProxyWatch;
  private readonly rejoined: RejoinedCommands;
  /** Calls from the transcript that have no result yet. */
  private readonly calls = new Map<string, Call>();
  private readonly known = new Set<string>();
  private readonly monitors = new Set<string>();
  /** The keys of the tasks that went to the background with their session. */
  private handedOver: string[] = [];
  private readonly keysOfAgent = new Map<string, string[]>();
  private readonly sessionIds = new Set<string | null>();
  private readonly tracked = new Map<string, TrackedCommand & { stopCopying(): void }>();
  /** When each command that no keeper runs was reported as killed. */
  private readonly killedAt = new Map<string, number>();
  /** The records as they were once a keeper had taken over, in case the registry is deleted. */
  private readonly kept: Task[] = [];

  constructor(private readonly run: Run) {
    this.expected = new ExpectedCommands(run.files);
    this.proxies = new ProxyWatch(
      run.claude.keyboard,
      !run.invocation.print || run.invocation.streamsInput,
      (key, isStop) => {
        run.log.info({ key, isStop }, 'a task proxy ended');
        this.publishCount();
        if (isStop) this.later(() => this.stop(key, { onlyIfRunning: true }));
      },
    );
    this.rejoined = new RejoinedCommands(run, () => this.publishCount());
    void run.claude.ended.then(() => this.proxies.noteSessionEnd());
    run.answers.claim = (script, { pid }) => (pid ? this.claim(pid, script) : '');
    run.events.on(PROTECTS, {
      hook: ({ event, session }) => this.onHook(event, session),
      step: ({ step, isNew, session }) => isNew && this.onEntries(step.entries, session),
      moved: () => {
        this.handedOver = this.proxies.release();
        return Promise.all(this.handedOver.map((key) => updateTask(key, () => ({ moved: true }))));
      },
      left: ({ session, isLast }) => this.leave(session, isLast),
      stateLost: () =>
        Promise.all(this.kept.filter((task) => isAlive(task.watcher) && !readTask(task.key)).map(createTask)),
    });
    endPrintRuns(run, () => ({
      kept: this.proxies.keys.map((key) => key.split('.')[0] ?? ''),
      hasOthers: this.tracked.size + this.monitors.size > 0,
    }));
  }

  /** Answers the shell prefix: the task to keep and its log's cap, or nothing for a command to run as it is. */
  private async claim(pid: number, script: string): Promise<string> {
    const taskId = taskIdOfOutput(nativeSource.stdoutOf(pid));
    const answer = taskId && (await this.expected.claim(taskId, script));
    if (answer) this.proxies.watch(this.keyOf(taskId), pid);
    return answer || '';
  }

  private async onHook(event: HookEvent, session: Session): Promise<void> {
    const isClear = event.kind === 'session-start' && event.source === 'clear';
    if (isClear || event.kind === 'session-end') this.proxies.noteSessionEnd();
    if (event.kind === 'subagent-stop') this.proxies.noteOrphans(this.keysOfAgent.get(event.agentId ?? '') ?? []);
    if (event.kind === 'turn-end' || event.kind === 'subagent-stop') this.expected.withdrawAllOf(event.agentId);
    if (event.kind !== 'tool-start' && event.kind !== 'tool-end') return;
    const call = event.facts.find((fact) => fact.kind === 'command-call');
    if (event.kind === 'tool-start') {
      if (call?.inBackground && this.run.settings.keepTasks)
        this.expected.announce(call.toolUseId, call.command, event.agentId);
      return;
    }
    try {
      for (const fact of event.facts) {
        if (fact.kind === 'task-stopped') this.later(() => this.stop(this.keyOfAny(fact.taskId)));
        if (fact.kind !== 'command-backgrounded' || !call) continue;
        const { agentId } = event;
        if (agentId) this.keysOfAgent.set(agentId, [...(this.keysOfAgent.get(agentId) ?? []), this.keyOf(fact.taskId)]);
        await this.register(call, fact, session, event.cwd);
      }
    } finally {
      this.expected.withdraw(event.toolUseId);
    }
  }

  /** The transcript shows calls that were refused, and everything where hooks are off. */
  private onEntries(entries: Entry[], session: Session): void {
    for (const entry of entries) {
      if (entry.kind === 'command-call') this.calls.set(entry.toolUseId, entry);
      if (entry.kind === 'task-notice')
        for (const { taskId, status, exitCode = null } of parseTaskNotices(entry.text)) {
          if (status === 'killed' && this.isUnkept(taskId)) this.killedAt.set(taskId, Date.now());
          this.later(() => this.endTracked(taskId, exitCode, true));
        }
      if (entry.kind === 'task-stopped')
        this.later(() => this.stop(this.keyOfAny(entry.taskId), { onlyIfRunning: true }));
      if (entry.kind !== 'tool-result') continue;
      const call = this.calls.get(entry.toolUseId);
      const started = entries.find((other) => other.kind === 'command-backgrounded');
      // Another terminal on this session registers its own commands.
      if (
        call &&
        started &&
        !this.known.has(started.taskId) &&
        findTask(started.taskId, session.cwd)?.sessionId !== session.id
      )
        this.later(() => this.register({ ...call, inBackground: false }, started, session, undefined));
      this.calls.delete(entry.toolUseId);
      this.expected.withdraw(entry.toolUseId);
    }
  }

  private async leave(session: Session, isLast: boolean): Promise<void> {
    this.sessionIds.add(session.id);
    if (!isLast) return;
    await this.run.messages.settle();
    for (const { stopCopying } of this.tracked.values()) stopCopying();
    await Promise.all([...this.tracked.values()].map((tracked) => tracked.endWithClaude()));
    const ours = recentTasks(projectRoot(session.cwd)).filter(
      ({ key, sessionId }) => this.sessionIds.has(sessionId) && !this.handedOver.includes(key),
    );
    const ended = ours.filter(({ id, status, stopRequested }) =>
      this.killedAt.has(id)
        ? !stopRequested && Date.now() - (this.killedAt.get(id) ?? 0) < EXITING_MS
        : this.monitors.has(id) || (this.tracked.has(id) && status === 'stopped'),
    );
    const running = ours.filter((task) => task.status === 'running' && !ended.includes(task));
    if (ended.length > 0) this.run.messages.tellAtExit(describeEnded(ended));
    if (running.length > 0) this.run.messages.tellAtExit(describeSurvivors(running));
  }

  private async register(
    call: Call,
    { taskId, toolUseId, outputPath }: Backgrounded,
    session: Session,
    cwd: string | undefined,
  ): Promise<void> {
    if (this.known.has(taskId)) return;
    this.known.add(taskId);
    const { settings, messages } = this.run;
    const key = this.keyOf(taskId);
    const output = call.isMonitor ? undefined : (outputPath ?? findTaskOutput(taskId, session));
    const writesTo = output && ifExistsSync(() => realpathSync(output));
    const { command, description } = call;
    const task = await registerTask({
      key,
      id: taskId,
      command,
      description,
      cwd: cwd ?? session.cwd,
      project: session.cwd,
      sessionId: session.id,
      writesTo,
    });
    const maxLogBytes = Math.floor(settings.taskLogMaxMegabytes * 1e6);
    if (!call.inBackground && (await messages.guard(PROTECTS, () => this.takeOver(call, task, maxLogBytes)))) return;
    const tracked = trackCommand(task, maxLogBytes);
    const stopCopying = repeat(COPY_OUTPUT_MS, () => messages.guard(PROTECTS, () => this.copyUnlessKept(taskId)));
    this.tracked.set(taskId, { ...tracked, stopCopying });
    this.publishCount();
    if (!call.inBackground || !settings.keepTasks) return;
    this.expected.confirm(toolUseId, taskId, `${key} ${maxLogBytes}`);
    // Claude Code may exit right after this hook, and the keeper must be out of its reach by then.
    await waitUntil(() => !this.expected.isUnclaimed(taskId), CLAIM_WAIT_MS);
    if (this.expected.isUnclaimed(taskId)) return;
    await waitUntil(() => readTask(key)?.process !== undefined || !this.proxies.keys.includes(key), KEEPER_WAIT_MS);
    // Old versions lose the end of a command that falls just after this hook, and then wait for it for ever. Without us
    // an instant command would have ended before, so it gets the time to.
    if (!this.run.moduleReportsTools) await waitUntil(() => !this.proxies.keys.includes(key), INSTANT_MS);
    const now = readTask(key);
    if (now?.kept) this.kept.push(now);
    else
      messages.fault(
        PROTECTS,
        new SafeError('NO_KEEPER', 'A keeper did not start, so they end with Claude Code.', {
          hint: '"claude-safe check" shows why.',
        }),
      );
  }

  /** False if the command is left to be tracked. */
  private async takeOver({ isMonitor }: Call, task: Task, maxLogBytes: number): Promise<boolean> {
    const { exitCodesDir } = this.run;
    const claude = await this.run.claude.identity;
    if (isMonitor && claude && (await watchMonitor(task, claude, exitCodesDir))) this.monitors.add(task.id);
    const proxy = !isMonitor && exitCodesDir && (await keepRunningCommand(task, exitCodesDir, maxLogBytes));
    if (proxy) this.proxies.watch(task.key, proxy);
    this.publishCount();
    return Boolean(proxy) || this.monitors.has(task.id);
  }

  private isUnkept(taskId: string): boolean {
    return this.tracked.has(taskId) || this.monitors.has(taskId);
  }

  private publishCount(): void {
    void this.run.events.emit('commands', {
      awaited:
        new Set([...this.proxies.keys, ...[...this.tracked.keys()].map((id) => this.keyOf(id))]).size +
        this.monitors.size +
        this.rejoined.count,
    });
  }

  private async copyUnlessKept(taskId: string): Promise<void> {
    const tracked = this.tracked.get(taskId);
    if (await tracked?.copyOutput()) return;
    tracked?.stopCopying();
    this.tracked.delete(taskId);
    this.publishCount();
  }

  private async endTracked(taskId: string, exitCode: number | null, reported: boolean): Promise<void> {
    const tracked = this.tracked.get(taskId);
    this.tracked.delete(taskId);
    this.monitors.delete(taskId);
    tracked?.stopCopying();
    this.publishCount();
    await tracked?.end(exitCode, reported);
    // The keeper of a command that was taken over cannot know whether Claude Code was there to tell of its end.
    if (!tracked && exitCode !== null && this.known.has(taskId))
      await updateTask(this.keyOf(taskId), (task) => (task.reported ? undefined : { reported }));
  }

  private async stop(key: string, { onlyIfRunning = false } = {}): Promise<void> {
    const task = readTask(key);
    if (!task || (onlyIfRunning && (task.status !== 'running' || task.stopRequested))) return;
    await this.endTracked(task.id, null, true);
    const survivors = (await stopTask(key, { reported: true }))?.survivors ?? [];
    if (survivors.length > 0)
      this.run.messages.tell(`Task ${task.id} was stopped, but these processes survive: ${survivors.join(', ')}.`);
  }

  private later(work: () => Promise<void>): void {
    this.run.messages.later(PROTECTS, work);
  }

  /** A command that came along with a move has the key of the run that started it. */
  private keyOfAny(taskId: string): string {
    return (!this.known.has(taskId) && findTask(taskId, this.run.cwd)?.key) || this.keyOf(taskId);
  }

  private keyOf(taskId: string): string {
    return `${keyStartOf(taskId)}.${this.run.id}`;
  }
}
