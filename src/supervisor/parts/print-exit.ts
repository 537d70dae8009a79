import type { HookReply } from '../../claude/hooks/config.ts';
import type { HookEvent } from '../../claude/hooks/events.ts';
import { DETACHED_CODE } from '../../tasks/keeper-link.ts';
import type { Part, Run } from '../run.ts';
import type { CommandsPart } from './commands.ts';
import type { ReportsPart } from './reports.ts';

/** A command that ends this soon after the last turn still gets its ordinary notice. */
const GRACE_MS = 5000;
// Said beforehand too, since old versions fire no hook for the notice.
const ON_RELEASE = `A notice of exit code ${DETACHED_CODE} after the turn means that the command is still running and was detached. The caller may then see only the reply to that notice, so it needs the full final answer again.`;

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

  async onHook(event: HookEvent): Promise<HookReply | undefined> {
    const { print, streamsInput } = this.run.invocation;
    if (!print || streamsInput || event.agentId) return;
    clearTimeout(this.timer);
    if (event.kind === 'turn-end') this.timer = setTimeout(() => this.release(), GRACE_MS).unref();
    if (event.kind !== 'tool-end' || this.hasWarned || this.commands.standIns.count === 0) return;
    this.hasWarned = true;
    const context = `claude-safe: This run ends soon after this turn does, and background commands go on without it. The task_wait tool waits for a result that is needed. ${ON_RELEASE}`;
    return { context };
  }

  private release(): void {
    if (!this.reports.hasRunningAgents && this.commands.standIns.releaseAll() > 0)
      this.run.messages.tellAgent(ON_RELEASE);
  }
}
