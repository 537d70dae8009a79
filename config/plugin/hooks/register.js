// Runs inside Claude Code. It reports tool calls, which costs far less than a hook process for each, and carries out
// the supervisor's orders, which needs no keystroke. Whatever fails here, Claude Code goes on as it would without us.
const REPORTS_TOOLS = __REPORTS_TOOLS__;
const PREFIX = __PREFIX__;
const EVENT_TIMEOUT_MS = 8000;
const ORDER_TIMEOUT_MS = 300_000;
const RETRY_MS = 2000;
/** A call that changes nothing we keep only shows that work goes on, which is worth one report in this time. */
const ROUTINE_MS = 1000;
const ROUTINE_TOOLS = ['Bash', 'Read', 'Grep', 'Glob'];
/** The supervisor needs ids and paths, not a file's content. */
const LONGEST_TEXT = 20_000;

/** False in a teammate's or a background session's process, which inherits the socket but is not the run. */
let isOurRun = false;
let isTurnRunning = false;
let limits;
let lastReport = { at: 0, tokens: 0 };

async function post($, route, message, timeoutMs = EVENT_TIMEOUT_MS) {
  try {
    const socketPath = `${await $.env.get('CLAUDE_SAFE_RUN_DIR')}/socket`;
    const body = JSON.stringify(message, (_, value) =>
      typeof value === 'string' ? value.slice(0, LONGEST_TEXT) : value,
    );
    const response = await $.http.fetch(`http://localhost/module/${route}`, {
      method: 'POST',
      body,
      socketPath,
      timeoutMs,
    });
    return response.ok ? JSON.parse(response.text) : undefined;
  } catch {
    return undefined;
  }
}

async function obey($, order) {
  if (order.action === 'notice') return $.ui.log(order.text);
  if (isTurnRunning) return { isBusy: true };
  if (order.action === 'compact') return { error: (await $.session.compact({})).skip };
  if (order.action === 'clear') await $.command.run({ command: 'clear' });
  else await $.prompt.submit({ text: order.text });
}

async function takeOrders($) {
  for (;;) {
    const answer = await post($, 'order', {}, ORDER_TIMEOUT_MS);
    // A request fails when, for one, both processes were suspended for longer than its limit.
    if (!answer) await $.clock.sleep(RETRY_MS);
    if (!answer?.order) continue;
    void obey($, answer.order)
      .catch((error) => ({ error: String(error?.message ?? error) }))
      .then((outcome) => post($, 'outcome', { id: answer.order.id, ...outcome }));
  }
}

/** A prefix in Claude Code's own settings replaces ours, so we take its place again and run it from ours. */
async function keepPrefix($) {
  const current = await $.env.get('CLAUDE_CODE_SHELL_PREFIX');
  if (current === PREFIX) return;
  await $.env.set('CLAUDE_SAFE_RUN_USER_PREFIX', current ?? '');
  await $.env.set('CLAUDE_CODE_SHELL_PREFIX', PREFIX);
}

async function measureContext($) {
  const { tokens, window } = (await $.session.usage()).context;
  // The breakdown is slow to compute, and changes only with the model.
  if (limits?.window !== window) {
    const { breakdown } = (await $.session.usage({ breakdown: 'summary' })).context;
    limits = { window, compactsAt: breakdown?.autoCompactThreshold ?? window };
  }
  return { tokens, compactsAt: limits.compactsAt };
}

function isNews({ tool_name, tool_input, tool_response }, context) {
  const isRoutine =
    ROUTINE_TOOLS.includes(tool_name) && !tool_input?.run_in_background && !tool_response?.backgroundTaskId;
  const hasFilled = context && Math.abs(context.tokens - lastReport.tokens) > context.compactsAt / 100;
  return !isRoutine || hasFilled || Date.now() - lastReport.at > ROUTINE_MS;
}

export const register = (on) => {
  on('session.start', async ($, event, next) => {
    isOurRun = (await post($, 'hello', { sessionId: await $.session.id() })) === true;
    if (isOurRun) {
      await keepPrefix($);
      if (event.isInteractive) void takeOrders($);
    }
    return next(event);
  });

  on('turn.start', (_, event, next) => {
    if (!event.agentId) isTurnRunning = true;
    lastReport.at = 0;
    return next(event);
  });

  on('turn.complete', (_, event, next) => {
    if (!event.agentId) isTurnRunning = false;
    return next(event);
  });

  on('classic.PreToolUse', { tool: 'Bash', run_in_background: true }, async ($, call, next) => {
    if (REPORTS_TOOLS && isOurRun) {
      const tool = { tool_name: call.tool, tool_use_id: call.tool_use_id, tool_input: call, agent_id: call.agentId };
      await post($, 'event', { hook_event_name: 'PreToolUse', session_id: await $.session.id(), ...tool });
    }
    return next(call);
  });

  on('classic.PostToolUse', async ($, payload, next) => {
    if (!REPORTS_TOOLS || !isOurRun) return next(payload);
    const context = payload.agent_id ? undefined : await measureContext($);
    if (!isNews(payload, context)) return next(payload);
    lastReport = { at: Date.now(), tokens: context?.tokens ?? lastReport.tokens };
    const [answer, result] = await Promise.all([post($, 'event', { ...payload, context }), next(payload)]);
    return answer?.context
      ? { ...result, additionalContext: [...(result?.additionalContext ?? []), answer.context] }
      : result;
  });
};
