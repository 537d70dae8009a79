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
import { oneLine, shorten } from '../system/text/plain.ts';
import { repeat } from '../system/time.ts';
import { stopTask } from './stop.ts';

const PROTECTS = 'commands from before this start';
const POLL_MS = 500;
/** After a move Claude Code announces the end itself, within about a second. */
const OWN_NOTICE_MS = 5000;

/** Does for the kept commands of an earlier process what Claude Code does for its own: tells of their end, and stops them. */
export class RejoinedCommands {
  /** Those whose end the agent has yet to hear of, by their keys. */
  private readonly awaited = new Set<string>();
  private readonly woken = new Set<string>();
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
    void claude.ended.then(repeat(POLL_MS, () => messages.guard(PROTECTS, () => this.wakeIfDue())));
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
        for (const task of this.due()) live.outbox.add(formatTaskNotice(this.announce(task)));
      },
    });
  }

  get count(): number {
    return [...this.awaited].filter((key) => !this.woken.has(key)).length;
  }

  private async enter(session: Session): Promise<void> {
    const parts = new Set((await workUpTo(session.folder)).parts.map(({ sessionId }) => sessionId));
    // Another terminal on this session hears of its commands from its own Claude Code.
    const isShared = (await liveRuns(session.id)).some(({ runId }) => runId !== this.run.id);
    this.session = session;
    await nativeSource.refresh();
    this.awaited.clear();
    const tasks = (isShared ? [] : recentTasks(projectRoot(session.cwd))).filter(
      (task) => this.isEarlier(task) && parts.has(task.sessionId ?? ''),
    );
    for (const { key, status } of tasks) if (status === 'running') this.awaited.add(key);
    this.isUnattended = this.run.restart !== undefined || this.run.isBackground === true;
    // An end that fell between two processes must still move the work on. The brief tells of it.
    this.needsTurn = this.isUnattended && tasks.some((task) => hasFinished(task) && !task.reported);
    this.onChange();
  }

  private isEarlier(task: Task | undefined): task is Task {
    return task?.kept === true && task.startedAt < this.run.startedAt;
  }

  private due(): Task[] {
    const due: Task[] = [];
    for (const key of this.awaited) {
      const task = readTask(key);
      // It ended just in time for the brief.
      this.needsTurn ||= this.isUnattended && task?.reported === true && hasFinished(task);
      if (!task || task.reported) this.forget(key);
      else if (
        task.status !== 'running' &&
        !(task.moved && Date.now() - Date.parse(task.endedAt ?? '') < OWN_NOTICE_MS)
      )
        due.push(task);
    }
    return due;
  }

  private async wakeIfDue(): Promise<void> {
    const { settings, invocation, events, live } = this.run;
    const news = this.due().filter(({ key }) => !this.woken.has(key));
    if ((news.length === 0 && !this.needsTurn) || live.state.isTurnRunning || !settings.autoResume || invocation.print)
      return;
    const at = new Date().toISOString();
    this.needsTurn = false;
    for (const { key } of news) this.woken.add(key);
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

  /** Claude Code takes a command of an earlier process for stopped, and gives one that it took over the exit code -1. */
  private correctionOf(
    { taskId, status, exitCode, isDeliberateStop }: TaskNotice,
    isQueued: boolean,
  ): TrueNotice | undefined {
    if (isDeliberateStop) return undefined;
    const task =
      status === 'stopped' || status === 'killed' || exitCode === -1 ? findTask(taskId, this.run.cwd) : undefined;
    if (!this.isEarlier(task)) return undefined;
    const startsTurn = exitCode === -1;
    // One that starts no turn may stay in the queue while a prompt overtakes it, so the agent has not heard yet.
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

/** Whether it was seen to end by itself. */
function hasFinished({ status, endedAt }: Task): boolean {
  return status === 'completed' || status === 'failed' || (status === 'lost' && endedAt !== null);
}
