import type { Entry } from '../claude/transcript/entries.ts';
import { parseTaskNotices, type TaskNotice } from '../claude/transcript/task-notices.ts';
import type { Call } from '../feature/live-events.ts';
import type { Run, Session } from '../feature/run.ts';
import { findTask } from '../registry/lookup.ts';
import { recentTasks } from '../registry/recent.ts';
import { readRecord } from '../registry/registry.ts';
import { projectRoot } from '../system/fs/repository.ts';
import { describeAtExit } from './exit-notice.ts';
import { endPrintRuns } from './print-exit.ts';
import { RejoinedCommands } from './rejoined.ts';
import { type CommandCall, PROTECTS, RunningCommands } from './running-commands.ts';
import { stopTask } from './stop.ts';

/** When Claude Code kills its commands on exit or `/clear`, the hook that says so follows within about half a second. */
const SESSION_END_MS = 4000;

/** Tells `RunningCommands` what Claude Code does with its background commands, and passes its stops on to them. */
export class BackgroundCommands {
  private readonly commands: RunningCommands;
  private readonly rejoined: RejoinedCommands;
  /** Calls from the transcript that have no result yet. */
  private readonly calls = new Map<string, CommandCall>();
  private readonly sessionIds = new Set<string | null>();
  /** By task id, the subagent that started the command. */
  private readonly agentOf = new Map<string, string | undefined>();
  private readonly endedAgents = new Set<string | undefined>();
  /** The ids of the commands that went to the background with their session. */
  private handedOver: string[] = [];
  private sessionEndedAt = 0;

  constructor(private readonly run: Run) {
    const commands = new RunningCommands(run, () => this.publishCount());
    this.commands = commands;
    this.rejoined = new RejoinedCommands(run, () => this.publishCount());
    void run.claude.ended.then(() => this.noteSessionEnd());
    run.answers.claim = (script, { pid }) => (pid ? commands.claim(pid, script) : '');
    run.events.on(PROTECTS, {
      callStarting: ({ facts, agentId }) => {
        const call = facts.find((fact) => fact.kind === 'command-call');
        if (call?.inBackground && run.settings.keepTasks)
          commands.expected.announce(call.toolUseId, call.command, agentId);
      },
      callEnded: (call) => this.onCallEnded(call).finally(() => commands.expected.withdraw(call.toolUseId)),
      stopping: () => commands.expected.withdrawAllOf(undefined),
      subagentEnded: ({ agentId }) => {
        this.endedAgents.add(agentId);
        commands.expected.withdrawAllOf(agentId);
      },
      // The module reports a notice even where no transcript is written.
      commandNotice: ({ notice }) => notice.isDeliberateStop && this.onNotice(notice),
      step: ({ step, isNew, session }) => isNew && this.onEntries(step.entries, session),
      sessionEnding: () => this.noteSessionEnd(),
      contextReset: ({ source }) => source === 'clear' && this.noteSessionEnd(),
      moved: async () => {
        this.noteSessionEnd();
        this.handedOver = await commands.handOver();
      },
      left: ({ session, isLast }) => this.leave(session, isLast),
      stateLost: () => commands.restoreRecords(),
    });
    endPrintRuns(run, () => ({ kept: commands.keptIds, hasOthers: commands.followedCount > 0 }));
  }

  private async onCallEnded({ facts, agentId, session, cwd }: Call): Promise<void> {
    const call = facts.find((fact) => fact.kind === 'command-call');
    for (const fact of facts) {
      if (fact.kind === 'task-stopped') this.later(() => this.stop(fact.taskId));
      if (fact.kind !== 'command-backgrounded' || !call) continue;
      this.agentOf.set(fact.taskId, agentId);
      await this.commands.add(call, fact, session, cwd);
    }
  }

  /** The transcript shows calls that were refused, and everything where hooks are off. */
  private onEntries(entries: Entry[], session: Session): void {
    // Another terminal on this session registers its own commands.
    const isUnknown = (id: string): boolean =>
      !this.commands.has(id) && findTask(id, session.cwd)?.sessionId !== session.id;
    for (const entry of entries) {
      if (entry.kind === 'command-call') this.calls.set(entry.toolUseId, entry);
      if (entry.kind === 'task-notice') for (const notice of parseTaskNotices(entry.text)) this.onNotice(notice);
      if (entry.kind === 'task-stopped') this.later(() => this.stopIfRunning(entry.taskId));
      if (entry.kind !== 'tool-result') continue;
      const call = this.calls.get(entry.toolUseId);
      const started = entries.find((other) => other.kind === 'command-backgrounded');
      if (call && started && isUnknown(started.taskId))
        this.later(() => this.commands.add({ ...call, inBackground: false }, started, session));
      this.calls.delete(entry.toolUseId);
      this.commands.expected.withdraw(entry.toolUseId);
    }
  }

  /**
   * Claude Code kills a proxy in the same way whether it means to stop the command or is only ending the session, so
   * we go by what it tells the agent. If that gives no reason, as on old releases, we wait to see the session go on.
   */
  private onNotice({ taskId, status, exitCode, isDeliberateStop }: TaskNotice): void {
    this.later(() => this.commands.noteEnd(taskId, exitCode ?? (status === 'completed' ? 0 : null)));
    if (isDeliberateStop) this.later(() => this.stopIfRunning(taskId));
    if (isDeliberateStop || status !== 'killed' || !this.commands.has(taskId)) return;
    const since = Date.now() - SESSION_END_MS;
    setTimeout(() => {
      const isStop = this.sessionEndedAt < since && !this.endedAgents.has(this.agentOf.get(taskId));
      this.run.log.info({ taskId, isStop }, 'a command was called killed');
      if (isStop) this.later(() => this.stopIfRunning(taskId));
    }, SESSION_END_MS).unref();
  }

  private noteSessionEnd(): void {
    this.sessionEndedAt = Date.now();
  }

  private async leave(session: Session, isLast: boolean): Promise<void> {
    this.sessionIds.add(session.id);
    if (!isLast) return;
    await this.run.messages.settle();
    await this.commands.finishAll();
    const ours = recentTasks(projectRoot(session.cwd)).filter(
      ({ id, sessionId }) => this.sessionIds.has(sessionId) && !this.handedOver.includes(id),
    );
    for (const text of describeAtExit(ours, (id) => this.commands.has(id))) this.run.messages.tellAtExit(text);
  }

  private publishCount(): void {
    const { keptIds, followedCount } = this.commands;
    void this.run.events.emit('commands', { awaited: keptIds.length + followedCount + this.rejoined.count });
  }

  private async stopIfRunning(taskId: string): Promise<void> {
    const task = readRecord(this.commands.keyOf(taskId));
    if (task?.status === 'running' && !task.stopRequested) await this.stop(taskId);
  }

  private async stop(taskId: string): Promise<void> {
    const survivors = (await stopTask(this.commands.keyOf(taskId), { reported: true }))?.survivors ?? [];
    if (survivors.length > 0)
      this.run.messages.tell(
        `Command ${taskId} was stopped, but these processes are still running: ${survivors.join(', ')}.`,
      );
  }

  private later(work: () => Promise<void>): void {
    this.run.messages.later(PROTECTS, work);
  }
}
