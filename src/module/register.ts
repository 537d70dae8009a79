// Our module, which runs inside Claude Code and has no Node. It reports what Claude Code does and carries out the
// supervisor's orders. Whatever fails here, Claude Code goes on as it would without us.

import { reportCall, reportNextCall, stopKeptCommand } from './calls.ts';
import { connect, isProtected } from './connection.ts';
import type { Host, On } from './host.ts';
import { correctNotices } from './notices.ts';
import { takeOrders } from './orders.ts';
import { stepAsideIfGone } from './prefix.ts';
import { compactOrRescue } from './rescue.ts';
import { relayStart } from './start.ts';
import { reportModel, reportProgress, reportTurn, turnReports } from './turns.ts';

/** Within the 10 s that Claude Code allows a module's listener. */
const TOOLS_TIMEOUT_MS = 8000;

export const register = (on: On): void => {
  on('session.start', async ($, event, next) => {
    await connect($);
    if (isProtected && event.isInteractive) void takeOrders($);
    if (HAS_NEWER_EVENTS) void reportModel($);
    // Claude Code does not wait for `turn.start`, so only here is the cost sure to be that from before this process.
    if (HAS_NEWER_EVENTS && !event.isInteractive) await reportProgress($);
    // Under -p, Claude Code has a short wait of its own, and with ours a server that hangs would cost 30 s.
    if (HAS_NEWER_EVENTS && event.isInteractive) await awaitTools($, next.signal);
    return next(event);
  });

  on('turn.start', async ($, event, next) => {
    reportNextCall();
    if (!event.agentId) await reportTurn($, true);
    if (HAS_NEWER_EVENTS && !event.agentId) await reportModel($);
    return next(event);
  });

  on('turn.complete', async ($, event, next) => {
    if (!event.agentId) await reportTurn($, false, event.reason);
    if (HAS_NEWER_EVENTS) await reportProgress($);
    return next(event);
  });

  if (HAS_NEWER_EVENTS) {
    on('classic.SessionStart', async ($, hook, next) => relayStart($, hook, await next(hook)));

    on('command.run', { command: 'model' }, ($, event, next) => next(event).finally(() => reportModel($)));

    on('session.append', { door: ['prompt', 'delivery', 'notice', 'note', 'queue'] }, async ($, event, next) =>
      next(await correctNotices($, event)),
    );

    on('tool.call', { tool: 'TaskStop' }, async ($, call, next) => stopKeptCommand($, call, await next(call)));

    // What that tool answers depends on whether a turn is running, so it must not overtake the report of the turn's start.
    on('tool.call', { tool: 'mcp__plugin_safe_tools__compact' }, (_, call, next) => turnReports.then(() => next(call)));

    on('session.compact', ($, event, next) => {
      if (!isProtected || event.agentId || event.trigger === 'precompute') return next(event);
      return compactOrRescue(
        $,
        event.messages,
        (messages) => next(messages ? { ...event, messages } : event),
        next.signal,
      );
    });

    // For tools we do not use the classic.* events, which an organisation's policy keeps from every user's module. And we do not
    // listen to every tool, since that changes how some of them, such as WebFetch, run.
    on(
      'tool.run',
      { tool: ['Bash', 'Read', 'Edit', 'Write', 'NotebookEdit', 'TaskStop', 'Monitor'] },
      async ($, call, next) => {
        await reportProgress($, call);
        if (call.tool === 'Bash') await stepAsideIfGone($);
        return isProtected ? reportCall($, call, () => next(call), next.signal) : next(call);
      },
    );
  }
};

/** The first turn waits for `session.start`. By any later event, the model has been told that our server is not ready. */
async function awaitTools($: Host, signal: AbortSignal): Promise<void> {
  // If the server fails, the tools come with a later request, as any server's do.
  await Promise.race([$.mcp.connect('tools'), $.clock.sleep(TOOLS_TIMEOUT_MS, { signal })]).catch(() => {});
}
