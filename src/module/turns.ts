import { isProtected } from './connection.ts';
import type { Host, ToolCall } from './host.ts';
import { post } from './post.ts';

export let isTurnRunning = false;
let reportedModel: string | undefined;
let isProgressWanted = true;
/** Claude Code goes on without waiting for a report, and two can carry the same time. So they are sent in order. */
export let turnReports: Promise<unknown> = Promise.resolve();

export async function reportTurn($: Host, isRunning: boolean, reason?: string): Promise<void> {
  const at = Date.now();
  isTurnRunning = isRunning;
  if (isProtected) turnReports = turnReports.then(() => post($, 'module/turn', { isRunning, reason, at }));
  await turnReports;
}

export async function reportModel($: Host): Promise<void> {
  const model = await $.session.model().catch(() => undefined);
  if (isProtected && model && model !== reportedModel && (await post($, 'module/model', { model })))
    reportedModel = model;
}

/**
 * Reports what a restart needs and a kill would lose. Claude Code keeps the cost in memory, and a command can kill it
 * before the transcript has the call.
 */
export async function reportProgress($: Host, call?: ToolCall): Promise<void> {
  if (!isProtected || !isProgressWanted) return;
  const usd = (await $.session.usage().catch(() => undefined))?.cost?.usd;
  const command =
    call?.tool === 'Bash' && !call.agentId ? { id: call.tool_use_id, text: call.command ?? '' } : undefined;
  isProgressWanted = (await post($, 'module/progress', { usd, command }))?.isWanted ?? false;
}
