import { realpathSync } from 'node:fs';
import { findTaskOutput, taskIdOfOutput } from '../../claude/cli/task-output.ts';
import type { HookEvent } from '../../claude/hooks/events.ts';
import type { Entry } from '../../claude/transcript/entries.ts';
import { parseTaskNotices } from '../../claude/transcript/task-notices.ts';
import type { ToolFact } from '../../claude/transcript/tool-facts.ts';
import { ifExistsSync } from '../../system/errors.ts';
import { nativeSource } from '../../system/process/table.ts';
import { count } from '../../system/text/format.ts';
import { oneLine, shorten } from '../../system/text/plain.ts';
import { repeat, waitUntil } from '../../system/time.ts';
import { listTasks, readTask, type Task } from '../../tasks/registry.ts';
import { registerTask } from '../../tasks/start.ts';
import { stopTask } from '../../tasks/stop.ts';
import { type TrackedCommand, trackCommand } from '../../tasks/tracked.ts';
import type { Part, Run, Session } from '../run.ts';
import { Announcements } from './announcements.ts';
import { StandIns } from './stand-ins.ts';

const COPY_OUTPUT_MS = 500;
/** The prefix of a sandboxed command never asks, so the hook does not wait long for it. */
const CLAIM_WAIT_MS = 1000;
const KEEPER_WAIT_MS = 5000;

type Call = Extract<ToolFact, { kind: 'command-call' }>;
type Backgrounded = Extract<ToolFact, { kind: 'command-backgrounded' }>;

/** Puts every background command in the registry, has a keeper run those that it can, and passes stops on. */
export class CommandsPart implements Part {
  readonly protects = 'background commands';
  private readonly announcements: Announcements;
  readonly standIns: StandIns;
  /** Calls from the transcript that have no result yet. */
  private readonly calls = new Map<string, Call>();
  private readonly known = new Set<string>();
  private readonly keysOfAgent = new Map<string, string[]>();
  private readonly sessionIds = new Set<string | null>();
  private readonly tracked = new Map<string, TrackedCommand & { stopCopying(): void }>();
  private readonly pending = new Set<Promise<unknown>>();

  constructor(private readonly run: Run) {
    this.announcements = new Announcements(run.dir);
    this.standIns = new StandIns(run.child.keyboard, !run.invocation.print || run.invocation.streamsInput, (key) =>
      this.later(() => this.stop(key, { onlyIfRunning: true })),
    );
    void run.child.exited.then(() => this.standIns.noteSessionEnd());
  }

  /** Answers the shell prefix: the task to keep and its log's cap, or nothing for a command to run as it is. */
  async claim(pid: number, script: string): Promise<string> {
    const taskId = taskIdOfOutput(nativeSource.stdoutOf(pid));
    const answer = taskId && (await this.announcements.claim(taskId, script));
    if (answer) this.standIns.watch(this.keyOf(taskId), pid);
    return answer || '';
  }

  async onHook(event: HookEvent, session: Session): Promise<undefined> {
    const isClear = event.kind === 'session-start' && event.source === 'clear';
    if (isClear || event.kind === 'session-end') this.standIns.noteSessionEnd();
    if (event.kind === 'subagent-stop') this.standIns.noteOrphans(this.keysOfAgent.get(event.agentId ?? '') ?? []);
    if (event.kind === 'turn-end' || event.kind === 'subagent-stop') this.announcements.withdrawAllOf(event.agentId);
    if (event.kind !== 'tool-start' && event.kind !== 'tool-end') return;
    const call = event.facts.find((fact) => fact.kind === 'command-call');
    if (event.kind === 'tool-start') {
      if (call?.inBackground && this.run.settings.keepTasks)
        this.announcements.announce(call.toolUseId, call.command, event.agentId);
      return;
    }
    try {
      for (const fact of event.facts) {
        if (fact.kind === 'task-stopped') this.later(() => this.stop(this.keyOf(fact.taskId)));
        if (fact.kind !== 'command-backgrounded' || !call) continue;
        const { agentId } = event;
        if (agentId) this.keysOfAgent.set(agentId, [...(this.keysOfAgent.get(agentId) ?? []), this.keyOf(fact.taskId)]);
        await this.register(call, fact, session, event.cwd);
      }
    } finally {
      this.announcements.withdraw(event.toolUseId);
    }
  }

  /** The second witness: it sees calls that were refused, and everything where hooks are off. */
  read(entries: Entry[], { isNew }: { isNew: boolean }, session: Session): void {
    for (const entry of isNew ? entries : []) {
      if (entry.kind === 'command-call') this.calls.set(entry.toolUseId, entry);
      if (entry.kind === 'task-notice')
        for (const { taskId, exitCode = null } of parseTaskNotices(entry.text))
          this.later(() => this.endTracked(taskId, exitCode, true));
      if (entry.kind === 'task-stopped') this.later(() => this.stop(this.keyOf(entry.taskId), { onlyIfRunning: true }));
      if (entry.kind !== 'tool-result') continue;
      const call = this.calls.get(entry.toolUseId);
      const started = entries.find((other) => other.kind === 'command-backgrounded');
      if (call && started)
        this.later(() => this.register({ ...call, inBackground: false }, started, session, undefined));
      this.calls.delete(entry.toolUseId);
      this.announcements.withdraw(entry.toolUseId);
    }
  }

  async leave(session: Session, isLast: boolean): Promise<void> {
    this.sessionIds.add(session.id);
    if (!isLast) return;
    await Promise.all(this.pending);
    for (const { stopCopying } of this.tracked.values()) stopCopying();
    await Promise.all([...this.tracked.values()].map((tracked) => tracked.endWithClaude()));
    const running = listTasks().filter(
      ({ status, sessionId }) => status === 'running' && this.sessionIds.has(sessionId),
    );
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
    const output = outputPath ?? findTaskOutput(taskId, session);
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
    const tracked = trackCommand(task, maxLogBytes);
    const stopCopying = repeat(COPY_OUTPUT_MS, () => messages.guard(this.protects, () => this.copyUnlessKept(taskId)));
    this.tracked.set(taskId, { ...tracked, stopCopying });
    if (!call.inBackground || !settings.keepTasks) return;
    this.announcements.confirm(toolUseId, taskId, `${key} ${maxLogBytes}`);
    // Claude Code may exit right after this hook, and the keeper must be out of its reach by then.
    await waitUntil(() => !this.announcements.isUnclaimed(taskId), CLAIM_WAIT_MS);
    await waitUntil(() => this.announcements.isUnclaimed(taskId) || readTask(key)?.kept !== false, KEEPER_WAIT_MS);
  }

  private async copyUnlessKept(taskId: string): Promise<void> {
    const tracked = this.tracked.get(taskId);
    if (await tracked?.copyOutput()) return;
    tracked?.stopCopying();
    this.tracked.delete(taskId);
  }

  private async endTracked(taskId: string, exitCode: number | null, reported: boolean): Promise<void> {
    const tracked = this.tracked.get(taskId);
    this.tracked.delete(taskId);
    tracked?.stopCopying();
    await tracked?.end(exitCode, reported);
  }

  private async stop(key: string, { onlyIfRunning = false } = {}): Promise<void> {
    const task = readTask(key);
    if (!task || (onlyIfRunning && (task.status !== 'running' || task.stopRequested))) return;
    await this.endTracked(task.id, null, true);
    const survivors = (await stopTask(key, { reported: true }))?.survivors ?? [];
    if (survivors.length > 0)
      this.run.messages.tell(`Task ${task.id} was stopped, but these processes survive: ${survivors.join(', ')}.`);
  }

  /** Does `work` without holding up a hook. The run does not end before it has. */
  private later(work: () => Promise<void>): void {
    const done: Promise<unknown> = this.run.messages.guard(this.protects, work).then(() => this.pending.delete(done));
    this.pending.add(done);
  }

  private keyOf(taskId: string): string {
    return `${taskId.replace(/\W/g, '_')}.${this.run.id}`;
  }
}

function describeSurvivors(tasks: Task[]): string {
  const list = tasks.map(({ id, command }) => `\n  ${id}  ${shorten(oneLine(command), 100)}`).join('');
  const stop = `claude-safe tasks stop ${tasks.map(({ id }) => id).join(' ')}`;
  return `${count(tasks.length, 'background command is', 'background commands are')} still running:${list}\nTo stop ${tasks.length === 1 ? 'it' : 'them'}: ${stop}`;
}
