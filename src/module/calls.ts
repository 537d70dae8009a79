import { canDestroyFiles } from '../claude/destructive-commands.ts';
import type { ContextFill } from '../feature/live-events.ts';
import type { ReplyTo } from '../protocol/messages.ts';
import { isProtected } from './connection.ts';
import type { Host, ToolCall, ToolOutcome } from './host.ts';
import { post } from './post.ts';

/** A call that changes nothing we keep only shows that work goes on, which is worth one report in this time. */
const ROUTINE_MS = 1000;
const ROUTINE_TOOLS = ['Bash', 'Read'];
const STOP_TIMEOUT_MS = 15_000;

let limits: { window: number; compactsAt: number } | undefined;
let lastReport = { at: 0, tokens: 0 };

/** The first call of a turn is always reported, since the outbox may have something to send with its result. */
export function reportNextCall(): void {
  lastReport.at = 0;
}

/** Tells the supervisor of a call, which costs far less than a hook's process would. `signal` aborts on Esc. */
export async function reportCall(
  $: Host,
  call: ToolCall,
  run: () => Promise<ToolOutcome>,
  signal: AbortSignal,
): Promise<ToolOutcome> {
  const isDestructive = call.command !== undefined && canDestroyFiles(call.command);
  // The supervisor waits for the end of such a call, however it ends.
  const isAnnounced = isDestructive || call.run_in_background;
  if (isAnnounced) await report($, 'PreToolUse', call, { cwd: await $.session.cwd().catch(() => undefined) });
  const [outcome, context] = await Promise.all([
    run(),
    call.agentId ? undefined : measureContext($).catch(() => undefined),
  ]);
  const hasFailed = outcome.isError || outcome.deny;
  if (!isAnnounced && (hasFailed || !isWorthReporting(call, outcome, context))) return outcome;
  lastReport = { at: Date.now(), tokens: context?.tokens ?? lastReport.tokens };
  // The answer to this event carries nothing for the agent, whom it would not reach.
  const name = outcome.deny || signal.aborted ? 'PostToolUseFailure' : 'PostToolUse';
  const answer = await report($, name, call, { tool_response: hasFailed ? undefined : outcome.result, context });
  return answer?.context ? { ...outcome, context: [...(outcome.context ?? []), answer.context] } : outcome;
}

/** Claude Code cannot stop a command that an earlier process started, but the supervisor can. */
export async function stopKeptCommand($: Host, call: ToolCall, outcome: ToolOutcome): Promise<ToolOutcome> {
  const id = call.task_id ?? call.shell_id;
  const message =
    isProtected && id && outcome.isError && (await post($, 'module/stop', { id }, STOP_TIMEOUT_MS))?.message;
  return message ? { result: { message, task_id: id, task_type: 'local_bash' } } : outcome;
}

export async function measureContext($: Host): Promise<ContextFill> {
  const { tokens, window } = (await $.session.usage()).context;
  // The breakdown is slow to compute, and changes only with the model.
  if (limits?.window !== window) {
    const { breakdown } = (await $.session.usage({ breakdown: 'summary' })).context;
    limits = { window, compactsAt: breakdown?.autoCompactThreshold ?? window };
  }
  return { tokens, compactsAt: limits.compactsAt };
}

function isWorthReporting(call: ToolCall, { result }: ToolOutcome, context: ContextFill | undefined): boolean {
  const isRoutine = ROUTINE_TOOLS.includes(call.tool) && !result?.backgroundTaskId;
  const hasFilled = context && Math.abs(context.tokens - lastReport.tokens) > context.compactsAt / 100;
  return !isRoutine || hasFilled || Date.now() - lastReport.at > ROUTINE_MS;
}

/** The report has the form of the ordinary hook that it stands for. */
async function report(
  $: Host,
  name: string,
  call: ToolCall,
  more: object,
): Promise<ReplyTo<'module/event'> | undefined> {
  const tool = { tool_name: call.tool, tool_use_id: call.tool_use_id, tool_input: call, agent_id: call.agentId };
  return post($, 'module/event', { hook_event_name: name, session_id: await $.session.id(), ...tool, ...more });
}
