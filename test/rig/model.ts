// A scripted stand-in for the Messages API on loopback.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { until } from './wait.ts';

/** A reply that reports this many input tokens makes Claude Code compact by itself. */
export const FULL_CONTEXT = { tokens: 995_000 };

const ERROR_TYPES = { 429: 'rate_limit_error', 500: 'api_error', 529: 'overloaded_error' };

export const say = (text, extra = {}) => ({ blocks: [{ type: 'text', text }], ...extra });
export const call = (name, input, extra = {}) => ({ blocks: [{ type: 'tool_use', name, input }], ...extra });
export const together = (...replies) => ({ blocks: replies.flatMap((reply) => reply.blocks) });
export const never = () => new Promise(() => {});
export const refuse = (message, status = 400) => ({ status, message });
export const OVERLOADED = refuse('Overloaded', 529);
export const CONNECTION_LOST = { dropsConnection: true };
/** A reply that breaks off after its text: by a cut connection or, with `error`, by an error event in the stream. */
export const breakOff = (text, error = undefined) => say(text, { breaksOff: true, error });
export const EMPTY_REPLY = { blocks: [] };
export const atOutputLimit = (text) => say(text, { stopReason: 'max_tokens' });
export const bash = (command, extra = {}) => call('Bash', { command, description: 'a command' }, extra);
export const background = (command, description = 'a long job') =>
  call('Bash', { command, description, run_in_background: true });
export const safeTool = (name, input = {}, extra = {}) => call(`mcp__plugin_safe_tools__${name}`, input, extra);

/** A script that plays `steps` in order and leaves summaries to the default. A step may be a function of the turn. */
export function inOrder(...steps) {
  return (turn) => {
    const step = turn.isCompaction ? undefined : steps.shift();
    return typeof step === 'function' ? step(turn) : step;
  };
}

/** `script(turn)` decides each reply; assign to `model.script` to change it. */
export async function startModel(script = inOrder()) {
  const server = createServer((request, response) => {
    answer(model, request, response).catch((error) => {
      // Claude Code drops its connection when it is interrupted or killed.
      if (error.code !== 'ECONNRESET') throw error;
    });
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const model = {
    script,
    title: 'test',
    turns: [],
    url: `http://127.0.0.1:${server.address().port}`,
    /** Waits for the first request that `matches`. */
    turn: (matches) => until(`a request where ${matches}`, () => model.turns.find(matches)),
    /** Waits for the request that follows the nth summary request. */
    afterCompaction: (nth = 1) => model.turn((turn) => !turn.isCompaction && turn.compactionsBefore >= nth),
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
  return model;
}

async function answer(model, request, response) {
  const path = request.url.split('?')[0];
  if (path === '/v1/messages/count_tokens') return sendJson(response, 200, { input_tokens: 1000 });
  if (path !== '/v1/messages') return sendJson(response, 404, {});
  const turn = readTurn(await json(request), model.turns);
  // Titles, topic checks and prompt suggestions are not part of the conversation.
  const isAside = (turn.tools.length === 0 && !turn.isCompaction) || turn.last.includes('[SUGGESTION MODE');
  if (isAside) return send(response, turn, say(JSON.stringify({ title: model.title })));
  model.turns.push(turn);
  const fallback = say(turn.isCompaction ? '<summary>Some work was done.</summary>' : 'Nothing more.');
  const reply = (await model.script(turn)) ?? fallback;
  if (reply.dropsConnection) return response.destroy();
  if (!reply.status) return send(response, turn, reply);
  response.setHeaders(new Headers(reply.headers));
  sendJson(response, reply.status, {
    type: 'error',
    error: { type: ERROR_TYPES[reply.status] ?? 'invalid_request_error', message: reply.message },
  });
}

const textOf = (content) =>
  typeof content === 'string'
    ? content
    : (content ?? []).map((block) => block.text ?? textOf(block.content)).join('\n');

function readTurn(body, earlier) {
  const texts = body.messages.map((message) => textOf(message.content));
  const last = texts.slice(body.messages.findLastIndex((message) => message.role === 'assistant') + 1).join('\n');
  return {
    body,
    /** What came after the model's last reply. */
    last,
    all: texts.join('\n'),
    system: textOf(body.system),
    tools: (body.tools ?? []).map((tool) => tool.name),
    isCompaction: /create a detailed summary of/i.test(last),
    compactionsBefore: earlier.filter((turn) => turn.isCompaction).length,
    at: performance.now(),
  };
}

function sendJson(response, status, body) {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

let serial = 0;

function send(response, turn, reply) {
  const nextId = (kind) => `${kind}_${process.pid}_${++serial}`;
  const content = reply.blocks.map((block) => (block.type === 'tool_use' ? { id: nextId('toolu'), ...block } : block));
  const stop_reason = reply.stopReason ?? (content.some(({ type }) => type === 'tool_use') ? 'tool_use' : 'end_turn');
  const usage = { input_tokens: reply.tokens ?? 1000, output_tokens: 20 };
  const message = {
    id: nextId('msg'),
    type: 'message',
    role: 'assistant',
    model: turn.body.model,
    stop_sequence: null,
    usage,
  };
  if (reply.breaksOff && !turn.body.stream) return response.destroy();
  if (!turn.body.stream) return sendJson(response, 200, { ...message, content, stop_reason });

  response.setHeader('content-type', 'text/event-stream');
  const emit = (type, data) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  emit('message_start', { message: { ...message, content: [], stop_reason: null } });
  for (const [index, block] of content.entries()) {
    const [empty, delta] =
      block.type === 'text'
        ? [{ text: '' }, { type: 'text_delta', text: block.text }]
        : [{ input: {} }, { type: 'input_json_delta', partial_json: JSON.stringify(block.input) }];
    emit('content_block_start', { index, content_block: { ...block, ...empty } });
    emit('content_block_delta', { index, delta });
    emit('content_block_stop', { index });
  }
  if (reply.breaksOff) {
    const unfinished = { type: 'tool_use', id: nextId('toolu'), name: 'Bash', input: {} };
    emit('content_block_start', { index: content.length, content_block: unfinished });
    // Claude Code quietly asks again if the break comes in the same moment as the text.
    return setTimeout(() => {
      if (!reply.error) return response.socket?.end();
      emit('error', { error: reply.error });
      response.end();
    }, 400);
  }
  emit('message_delta', { delta: { stop_reason, stop_sequence: null }, usage });
  emit('message_stop', {});
  response.end();
}

/** Starts a subagent with whichever tool this version has. */
export function subagent(turn, description, prompt, input = {}) {
  return call(turn.tools.includes('Agent') ? 'Agent' : 'Task', {
    description,
    prompt,
    subagent_type: 'general-purpose',
    ...input,
  });
}

/** The latest brief in a request, or '' if it has none. */
export function briefIn(turn) {
  const start = turn.all.lastIndexOf('# claude-safe brief');
  return start === -1 ? '' : turn.all.slice(start).split('(End of the claude-safe brief.)')[0];
}

/** Adds a to-do with whichever tool this version has. Newer ones need CLAUDE_CODE_ENABLE_TODO_TOOLS. */
export function addTodo({ tools }, text = 'Ship it') {
  return tools.includes('TodoWrite')
    ? call('TodoWrite', { todos: [{ content: text, status: 'pending', activeForm: text }] })
    : call('TaskCreate', { subject: text, description: text });
}
