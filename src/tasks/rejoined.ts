import type { Entry } from '../claude/transcript/entries.ts';
import type { TaskNotice, TrueNotice } from '../claude/transcript/task-notices.ts';
import { formatTaskNotice } from '../claude/transcript/task-notices.ts';
import type { ToolFact } from '../claude/transcript/tool-facts.ts';
import type { Run, Session } from '../feature/run.ts';
import { describeStatus, findTask } from '../registry/lookup.ts';
import { recentTasks } from '../registry/recent.ts';
import type { Task } from '../registry/registry.ts';
import { readTask, updateTask } from '../registry/registry.ts';
import { liveRuns } from '../store/runs.ts';
import { workUpTo } from '../store/work.ts';
import { projectRoot } from '../system/fs/repository.ts';
import { nativeSource } from '../system/process/table.ts';
import { BEAT_MS, repeat } from '../system/repeat.ts';
import { oneLine, shorten } from '../system/text/plain.ts';
import { stopTask } from './stop.ts';

const PROTECTS = 'commands from before this start';
/** After a move Claude Code announces the end itself, within about a second. */
const OWN_NOTICE_MS = 5000;

/**
 * After a restart, Claude Code does not know the commands that an earlier process started. This class stands in for it:
 * it tells the agent when one ends, and stops one when the agent asks.
 */
export class RejoinedCommands {
  /** The keys of the commands whose end the agent has not been told of yet. */
  private readonly awaited = new Set<string>();
  /** Those of them that have ended, and for which we have already decided whether to start a turn. */
  private readonly handled = new Set<string>();
  /** The TaskStop and TaskOutput calls that have no result yet. */
  private readonly calls = new Map<string, Extract<ToolFact, { kind: 'task-call' }>>();
  private session: Session | undefined;
  /** True when the agent was told of a command's end in a way that starts no turn, until a turn has begun. */
  private needsTurn = false;
  /** Nobody is at the keyboard, and no turn has run in this process. */
  private isUnattended = false;

  constructor(
    private readonly run: Run,
    private readonly onChange: () => void,
  ) {
    const { events, live, messages, claude } = run;
    void claude.ended.then(repeat(BEAT_MS, () => messages.guard(PROTECTS, () => this.startTurnIfNeeded())));
    events.on(PROTECTS, {
      entered: ({ session }) => this.enter(session),
      moved: () => this.awaited.clear(),
      step: ({ step, isNew }) => isNew && this.onEntries(step.entries),
      commandNotice: ({ notice, isQueued, reply }) => {
        reply.correction = this.correctionOf(notice, isQueued);
      },
      stopFailed: async ({ id, reply }) => {
        reply.message = await this.stop(id);
      },
      commandsReported: ({ keys }) => Promise.all(keys.map(markReported)),
      reachingAgent: () => {
        this.needsTurn = this.isUnattended = false;
        for (const task of this.unannounced()) live.outbox.add(formatTaskNotice(this.announce(task)));
      },
    });
  }

  get count(): number {
    return [...this.awaited].filter((key) => !this.handled.has(key)).length;
  }

  private async enter(session: Session): Promise<void> {
    const parts = new Set((await workUpTo(session.folder)).parts.map(({ sessionId }) => sessionId));
    // Another terminal on this session hears of its commands from its own Claude Code.
    const isShared = (await liveRuns(session.id)).some(({ runId }) => runId !== this.run.id);
    this.session = session;
    await nativeSource.refresh();
    this.awaited.clear();
    const tasks = (isShared ? [] : recentTasks(projectRoot(session.cwd))).filter(
      (task) => this.isFromEarlierRun(task) && parts.has(task.sessionId ?? ''),
    );
    for (const { key, status } of tasks) if (status === 'running') this.awaited.add(key);
    this.isUnattended = this.run.restart !== undefined || this.run.isBackground === true;
    // The brief reports a command that ended while no Claude Code ran, but the agent needs a turn to act on that.
    this.needsTurn = this.isUnattended && tasks.some((task) => hasFinished(task) && !task.reported);
    this.onChange();
  }

  private isFromEarlierRun(task: Task | undefined): task is Task {
    return task?.kept === true && task.startedAt < this.run.startedAt;
  }

  /** The commands that have ended, and that neither the brief nor Claude Code is reporting. */
  private unannounced(): Task[] {
    const ended: Task[] = [];
    for (const key of this.awaited) {
      const task = readTask(key);
      // If the brief has already reported the end, an unattended agent still needs a turn to act on it.
      this.needsTurn ||= this.isUnattended && task?.reported === true && hasFinished(task);
      if (!task || task.reported) this.forget(key);
      else if (
        task.status !== 'running' &&
        !(task.moved && Date.now() - Date.parse(task.endedAt ?? '') < OWN_NOTICE_MS)
      )
        ended.push(task);
    }
    return ended;
  }

  private async startTurnIfNeeded(): Promise<void> {
    const { settings, invocation, events, live } = this.run;
    const ended = this.unannounced().filter(({ key }) => !this.handled.has(key));
    if ((ended.length === 0 && !this.needsTurn) || live.state.isTurnRunning || !settings.autoResume || invocation.print)
      return;
    const at = new Date().toISOString();
    this.needsTurn = false;
    for (const { key } of ended) this.handled.add(key);
    this.onChange();
    const wakes = !(await this.session?.transcript.digest())?.calledOffBy;
    this.run.log.info({ wakes }, 'an earlier command has ended');
    if (wakes) await events.emit('wake', { reason: 'command-ended', at, delayMs: 0 });
  }

  private forget(key: string): void {
    if (this.awaited.delete(key)) this.onChange();
  }

  private announce(task: Task): TrueNotice {
    if (task.status !== 'running') {
      this.forget(task.key);
      this.run.messages.later(PROTECTS, () => markReported(task.key));
    }
    return noticeOf(task);
  }

  /** Claude Code says that a command of an earlier process was stopped, or after a move that it exited with -1. */
  private correctionOf(
    { taskId, status, exitCode, isDeliberateStop }: TaskNotice,
    isQueued: boolean,
  ): TrueNotice | undefined {
    if (isDeliberateStop) return undefined;
    const task =
      status === 'stopped' || status === 'killed' || exitCode === -1 ? findTask(taskId, this.run.cwd) : undefined;
    if (!this.isFromEarlierRun(task)) return undefined;
    const startsTurn = exitCode === -1;
    // A notice that starts no turn may stay in the queue past the next prompt, so it does not count as delivered yet.
    if (isQueued && !startsTurn) return noticeOf(task);
    this.needsTurn ||= !startsTurn && task.status !== 'running' && this.awaited.has(task.key);
    return this.announce(task);
  }

  private async stop(id: string): Promise<string | undefined> {
    const task = findTask(id, this.run.cwd);
    const result = task?.kept && (await stopTask(task.key, { reported: true }));
    if (!result) return undefined;
    if (result.survivors.length > 0)
      return `Command ${id} was told to stop, but these processes are still running: ${result.survivors.join(', ')}.`;
    return result.wasRunning
      ? `Stopped command ${id}.`
      : `Command ${id} had already ended: ${describeStatus(result.task)}.`;
  }

  /** Without the module, a TaskStop or a TaskOutput that fails shows only here. The agent is pointed to our own tool. */
  private onEntries(entries: Entry[]): void {
    const { live, cwd } = this.run;
    for (const entry of entries) {
      if (entry.kind === 'task-call') this.calls.set(entry.toolUseId, entry);
      const call = entry.kind === 'tool-result' ? this.calls.get(entry.toolUseId) : undefined;
      if (entry.kind !== 'tool-result' || !call) continue;
      this.calls.delete(entry.toolUseId);
      const task = entry.isError ? findTask(call.taskId, cwd) : undefined;
      if (task?.kept)
        live.outbox.tell(
          `Claude Code does not know command ${task.id} (${describeStatus(task)}), but the task_${call.action} tool does.`,
        );
    }
  }
}

function markReported(key: string): Promise<unknown> {
  return updateTask(key, () => ({ reported: true, reportedAt: new Date().toISOString() }));
}

function noticeOf(task: Task): TrueNotice {
  const { id, status, description, command } = task;
  const outcome =
    status === 'running'
      ? 'is still running under claude-safe, and its end will be announced'
      : status === 'lost'
        ? 'is no longer running. Its exit code is unknown, as happens after a crash or a reboot'
        : `has ended: ${describeStatus(task)}`;
  return {
    taskId: id,
    status,
    summary: `Background command "${shorten(oneLine(description || command), 200)}" ${outcome}. The task_output tool reads its output.`,
  };
}

/** Whether the command ended by itself while a keeper watched, as opposed to being stopped or lost in a reboot. */
function hasFinished({ status, endedAt }: Task): boolean {
  return status === 'completed' || status === 'failed' || (status === 'lost' && endedAt !== null);
}
