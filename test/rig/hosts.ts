// The real programs that host Claude Code: the Agent SDK, and the ACP adapter as an editor would run it.
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';
import { execa, execaSync } from 'execa';
import { HOSTS_DIR } from '../../scripts/pinned-claude.js';
import { MORE_NODES } from './pinned.ts';
import { until } from './wait.ts';

/** The adapter needs a newer Node than we do. */
export const ADAPTER_NODE = [process.execPath, ...MORE_NODES].find(
  (node) => Number(execaSync(node, ['--print', 'parseInt(process.versions.node)']).stdout) >= 24,
);
const SDK = join(HOSTS_DIR, 'node_modules/@anthropic-ai/claude-agent-sdk/sdk.mjs');
const ADAPTER = join(HOSTS_DIR, 'node_modules/@agentclientprotocol/claude-agent-acp/dist/index.js');

/** An agent of the SDK that takes one prompt after another. `heard` holds every message that its host has had. */
export async function openAgent(desk, options = {}) {
  const { query } = await import(SDK);
  const prompts = new PassThrough({ objectMode: true });
  const agent = { heard: [], stderr: '' };
  const stream = query({
    prompt: prompts,
    options: { cwd: desk.project, env: desk.env, stderr: (text) => (agent.stderr += text), ...options },
  });
  const ended = (async () => {
    for await (const message of stream) agent.heard.push(message);
  })();
  ended.catch(() => {});
  return Object.assign(agent, {
    stream,
    /** Resolves to the result that has `answer`. */
    ask(content, answer) {
      prompts.write({ type: 'user', message: { role: 'user', content }, parent_tool_use_id: null });
      return until(
        () => `the result "${answer}". The host heard: ${JSON.stringify(agent.heard.slice(-3))} ${agent.stderr}`,
        () => agent.heard.find(({ result }) => result === answer),
      );
    },
    /** Ends the input, as a host does when it has nothing more to ask. */
    end: () => Promise.all([prompts.end(), ended]),
  });
}

/** An editor that speaks ACP and allows whatever it is asked. `said` is the text that it shows as the agent's. */
export async function openEditor(desk, env = {}) {
  const adapter = execa(ADAPTER_NODE, [ADAPTER], {
    cwd: desk.project,
    env: { ...desk.env, ...env },
    extendEnv: false,
    reject: false,
  });
  const replies = new Map();
  const editor = { said: '' };
  const send = (message) => adapter.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  createInterface({ input: adapter.stdout }).on('line', (line) => {
    const { id, method, params, ...reply } = JSON.parse(line);
    if (!method) replies.set(id, reply);
    if (params?.update?.sessionUpdate === 'agent_message_chunk') editor.said += params.update.content.text;
    if (method !== 'session/request_permission') return;
    const { optionId } = params.options.find(({ kind }) => kind === 'allow_once');
    send({ id, result: { outcome: { outcome: 'selected', optionId } } });
  });
  let serial = 0;
  async function request(method, params) {
    const id = ++serial;
    send({ id, method, params });
    const { result, error } = await until(`the adapter's answer to ${method}`, () => replies.get(id));
    if (error) throw new Error(`${method}: ${JSON.stringify(error)}`);
    return result;
  }
  await request('initialize', { protocolVersion: 1, clientCapabilities: {} });
  const place = { cwd: desk.project, mcpServers: [] };
  return Object.assign(editor, {
    /** Resolves to the id of a new session, or of the one that it resumes. */
    open: async (sessionId) =>
      sessionId
        ? request('session/resume', { ...place, sessionId }).then(() => sessionId)
        : (await request('session/new', place)).sessionId,
    ask: (sessionId, text) => request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] }),
    close: () => Promise.all([adapter.stdin.end(), adapter]),
  });
}
