import type { HookEvent } from '../../claude/events.ts';
import type { HookReply } from '../../claude/hook-config.ts';
import type { Part, Run } from '../run.ts';
import type { CommandsPart } from './commands.ts';
import type { ReportsPart } from './reports.ts';

/** A command that ends this soon after the last turn still gets its ordinary notice. */
const GRACE_MS = 5000;

/**
 * Under -p, Claude Code does not exit while a background command runs, so a dev server would hang the caller. Kept
 * commands need no such wait, so we end their stand-ins. That gives the agent one more turn, in which it can still
 * wait for a result that it needs.
 */
export class PrintExitPart implements Part {
  readonly protects = 'the end of a -p run';
  private timer: NodeJS.Timeout | undefined;
  private hasWarned = false;

  constructor(
    private readonly run: Run,
    private readonly commands: CommandsPart,
    private readonly reports: ReportsPart,
  ) {}

  async hear(event: HookEvent): Promise<HookReply | undefined> {
    const { print, streamsInput } = this.run.invocation;
    if (!print || streamsInput || event.agentId) return;
    clearTimeout(this.timer);
    if (event.kind === 'turn-end') this.timer = setTimeout(() => this.release(), GRACE_MS).unref();
    if (event.kind !== 'tool-end' || this.hasWarned || this.commands.standIns.count === 0) return;
    this.hasWarned = true;
    return {
      context:
        'claude-safe: This run ends soon after this turn does, and background commands go on without it, even if a notice then calls them completed. The task_wait tool waits for a result that is needed.',
    };
  }

  private release(): void {
    if (this.reports.hasRunningAgents || this.commands.standIns.releaseAll() === 0) return;
    this.run.messages.tellAgent(
      'The background commands have not ended, whatever the notice says: they were detached so that this run can end. The caller may see only the next reply.',
    );
  }
}
