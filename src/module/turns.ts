import { isProtected } from './connection.ts';
import type { Host } from './host.ts';
import { post } from './post.ts';

export let isTurnRunning = false;
let reportedModel: string | undefined;
let isCostWanted = true;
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

/** Claude Code forgets what a process has cost if that process is killed. */
export async function reportCost($: Host): Promise<void> {
  const usd = isProtected && isCostWanted ? (await $.session.usage().catch(() => undefined))?.cost?.usd : undefined;
  if (usd !== undefined) isCostWanted = (await post($, 'module/cost', { usd }))?.isWanted ?? false;
}
