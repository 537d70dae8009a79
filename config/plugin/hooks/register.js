// Runs inside Claude Code. It reports tool calls, which costs far less than a hook process for each, and carries out
// the supervisor's orders, which needs no keystroke. Whatever fails here, Claude Code goes on as it would without us.
const PREFIX = __PREFIX__;
const LOCATE = __LOCATE__;
/** What --keep-going sets for the retry watchdog, if anything. */
const RETRY_WAIT_MS = __RETRY_WAIT_MS__;
const OUR_PREFIXES = __OUR_PREFIXES__;
const EVENT_TIMEOUT_MS = 8000;
const ORDER_TIMEOUT_MS = 300_000;
const STOP_TIMEOUT_MS = 15_000;
const RETRY_MS = 2000;
/** Within the 10 s that Claude Code promises a module's hook. */
const TOOLS_TIMEOUT_MS = 8000;
/** A call that changes nothing we keep only shows that work goes on, which is worth one report in this time. */
const ROUTINE_MS = 1000;
const ROUTINE_TOOLS = ['Bash', 'Read'];
/** The supervisor needs ids and paths, not a file's content. */
const LONGEST_TEXT = 20_000;
const SUMMARISED_RESULT = 1000;

let isOurRun = false;
let connecting;

let isTurnRunning = false;
let turnReports = Promise.resolve();
let hasSteppedAside = false;
let limits;
let lastReport = { at: 0, tokens: 0 };

async function post($, route, message, timeoutMs = EVENT_TIMEOUT_MS) {
  try {
    const socketPath = `${await $.env.get('CLAUDE_SAFE_RUN_DIR')}/socket`;
    const body = JSON.stringify(message, (_, value) =>
      typeof value === 'string' ? value.slice(0, LONGEST_TEXT) : value,
    );
    const response = await $.http.fetch(`http://localhost/module/${route}?v=1`, {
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
    if (!answer) await $.clock.sleep(RETRY_MS).then(() => greet($));
    if (!answer?.order) continue;
    void obey($, answer.order)
      .catch((error) => ({ error: String(error?.message ?? error) }))
      .then((outcome) => post($, 'outcome', { id: answer.order.id, ...outcome }));
  }
}

/** A prefix in Claude Code's own settings replaces ours, so we take its place again and run it from ours. */
async function keepPrefix($) {
  const current = await $.env.get('CLAUDE_CODE_SHELL_PREFIX');
  if (current === PREFIX || !(await $.fs.exists(PREFIX))) return;
  // A daemon passes on the prefix of whichever launch started it.
  if (!OUR_PREFIXES.test(current ?? '')) await $.env.set('CLAUDE_SAFE_RUN_USER_PREFIX', current ?? '');
  await $.env.set('CLAUDE_CODE_SHELL_PREFIX', PREFIX);
}

// #region newer events
/** Finds or starts the supervisor of a process that the launcher did not start, and sets what the launcher would have. */
async function adopt($) {
  if (!(await $.fs.exists(LOCATE))) return false;
  const dir = (await $.process.run([LOCATE])).stdout.trim();
  if (!dir || dir === (await $.env.get('CLAUDE_SAFE_RUN_DIR'))) return dir !== '';
  await $.env.set('CLAUDE_SAFE_RUN_DIR', dir);
  if (RETRY_WAIT_MS || (await $.env.get('CLAUDE_SAFE_RUN_RETRIES'))) {
    await $.env.set('CLAUDE_SAFE_RUN_RETRIES', '1');
    await $.env.set('CLAUDE_CODE_RETRY_WATCHDOG', RETRY_WAIT_MS ? '1' : '');
    await $.env.set('CLAUDE_CODE_RETRY_WATCHDOG_MAX_WAIT_MS', RETRY_WAIT_MS);
  }
  return true;
}

/** The first turn waits for `session.start`. By any later hook, the model has been told that our server is not ready. */
async function awaitTools($, signal) {
  try {
    await Promise.race([$.mcp.connect('tools'), $.clock.sleep(TOOLS_TIMEOUT_MS, { signal })]);
  } catch {
    // The tools then come with a later request, as any server's do.
  }
}
// #endregion

async function greet($) {
  const hello = async () => (await post($, 'hello', { sessionId: await $.session.id() })) === true;
  // A background session may have inherited the socket of another.
  if (!(await $.env.get('CLAUDE_JOB_DIR')) && (await hello())) return true;
  // #region newer events
  if (await adopt($)) return hello();
  // #endregion
  return false;
}

function connect($) {
  connecting ??= greet($).then(async (isOurs) => {
    isOurRun = isOurs;
    if (isOurs) await keepPrefix($);
  });
  return connecting;
}

/** With our prefix deleted, and no supervisor to put it back in time, every command would fail. */
async function stepAsideIfGone($) {
  const isGone = !(await $.fs.exists(PREFIX));
  if (isGone === hasSteppedAside) return;
  hasSteppedAside = isGone;
  await $.env.set(
    'CLAUDE_CODE_SHELL_PREFIX',
    isGone ? ((await $.env.get('CLAUDE_SAFE_RUN_USER_PREFIX')) ?? '') : PREFIX,
  );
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

function isNews(call, result, context) {
  const isRoutine = ROUTINE_TOOLS.includes(call.tool) && !call.run_in_background && !result?.backgroundTaskId;
  const hasFilled = context && Math.abs(context.tokens - lastReport.tokens) > context.compactsAt / 100;
  return !isRoutine || hasFilled || Date.now() - lastReport.at > ROUTINE_MS;
}

/** In the form of the ordinary hook that it stands for. */
async function report($, name, call, more) {
  const tool = { tool_name: call.tool, tool_use_id: call.tool_use_id, tool_input: call, agent_id: call.agentId };
  return post($, 'event', { hook_event_name: name, session_id: await $.session.id(), ...tool, ...more });
}

/** A message with no image, and with its calls and results as short text. */
function textAlone({ role, text, toolUses, toolResults = [] }) {
  const cut = (whole, limit) =>
    whole.length <= limit ? whole : `${whole.slice(0, limit / 2)} […] ${whole.slice(-limit / 2)}`.toWellFormed();
  const calls = toolUses.map(({ tool, input }) => cut(`[${tool} ${JSON.stringify(input)}]`, SUMMARISED_RESULT));
  const results = toolResults.map((result) => cut(`[Result: ${result.text}]`, SUMMARISED_RESULT));
  return { role, text: [cut(text, LONGEST_TEXT), ...calls, ...results].filter(Boolean).join('\n'), toolUses: [] };
}

async function noteTurn($, isRunning) {
  isTurnRunning = isRunning;
  // In order, since Claude Code goes on without waiting for these.
  if (isOurRun) turnReports = turnReports.then(() => post($, 'turn', { isRunning }));
  await turnReports;
}

export const register = (on) => {
  on('session.start', async ($, event, next) => {
    await connect($);
    if (isOurRun && event.isInteractive) void takeOrders($);
    // #region newer events
    // Under -p, Claude Code has a short wait of its own, and with ours a server that hangs would cost 30 s.
    if (event.isInteractive) await awaitTools($, next.signal);
    // #endregion
    return next(event);
  });

  on('turn.start', async ($, event, next) => {
    if (!event.agentId) await noteTurn($, true);
    lastReport.at = 0;
    return next(event);
  });

  on('turn.complete', async ($, event, next) => {
    if (!event.agentId) await noteTurn($, false);
    return next(event);
  });

  // #region newer events
  // Claude Code knows nothing of what a kept command did after a restart or a move, and its notice says otherwise.
  on('session.append', { door: ['prompt', 'delivery', 'notice', 'note', 'queue'] }, async ($, event, next) => {
    const isNotice = ({ text }) => text?.includes('<task-notification>') && text.length < LONGEST_TEXT;
    const { content } = event.message;
    if (!Array.isArray(content) || !content.some(isNotice)) return next(event);
    await connect($);
    const isQueued = event.door === 'queue';
    const corrected = [];
    for (const block of content)
      corrected.push({
        ...block,
        ...(isOurRun && isNotice(block) ? await post($, 'notice', { text: block.text, isQueued }) : {}),
      });
    return next({ ...event, message: { ...event.message, content: corrected } });
  });

  on('tool.call', { tool: 'TaskStop' }, async ($, call, next) => {
    const outcome = await next(call);
    const id = call.task_id ?? call.shell_id;
    const message = isOurRun && id && outcome.isError && (await post($, 'stop', { id }, STOP_TIMEOUT_MS))?.message;
    return message ? { result: { message, task_id: id, task_type: 'local_bash' } } : outcome;
  });

  on('session.compact', async ($, event, next) => {
    if (!isOurRun || event.agentId || event.trigger === 'precompute') return next(event);
    let messages = event.messages;
    for (const tried of ['whole', 'text']) {
      try {
        const compacted = await next(tried === 'whole' ? event : { ...event, messages });
        if (tried === 'text') await post($, 'summary', { tried, isFull: false });
        return compacted;
      } catch (error) {
        // Whatever we returned after Esc would replace the history.
        if (next.signal.aborted) throw error;
        const { tokens, compactsAt } = await measureContext($);
        const isFull = tokens >= compactsAt;
        const advice = await post($, 'summary', { tried, error: String(error?.message ?? error), isFull });
        if (next.signal.aborted || !advice?.next) throw error;
        if (advice.next === 'brief') return { messages: [{ role: 'user', text: advice.summary, toolUses: [] }] };
        messages = messages.map(textAlone).filter(({ text }) => text);
      }
    }
  });

  // Not the classic.* events, which an organisation's policy keeps from every user's module. And not every tool, since
  // listening to one changes how some, such as WebFetch, run.
  on(
    'tool.run',
    { tool: ['Bash', 'Read', 'Edit', 'Write', 'NotebookEdit', 'TaskStop', 'Monitor'] },
    async ($, call, next) => {
      if (call.tool === 'Bash') await stepAsideIfGone($);
      if (!isOurRun) return next(call);
      if (call.run_in_background) await report($, 'PreToolUse', call);
      const [outcome, context] = await Promise.all([
        next(call),
        call.agentId ? undefined : measureContext($).catch(() => {}),
      ]);
      const hasFailed = outcome.isError || outcome.deny;
      if ((hasFailed && !call.run_in_background) || !isNews(call, outcome.result, context)) return outcome;
      lastReport = { at: Date.now(), tokens: context?.tokens ?? lastReport.tokens };
      const answer = await report($, 'PostToolUse', call, {
        tool_response: hasFailed ? undefined : outcome.result,
        context,
      });
      return answer?.context && !hasFailed
        ? { ...outcome, context: [...(outcome.context ?? []), answer.context] }
        : outcome;
    },
  );
  // #endregion
};
