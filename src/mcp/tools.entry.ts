// The agent's MCP server. It works from the files, so all but `compact` outlive a dead supervisor.

import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod/mini';
import english from 'zod/v4/locales/en.js';
import { ALWAYS_LOADED, callIdOf } from '../claude/own-tools.ts';
import { ask } from '../protocol/client.ts';
import { readRunSession } from '../store/run-session.ts';
import { sessionFolder } from '../store/session-folder.ts';
import { explain } from '../system/errors.ts';
import { logFault } from '../system/log-fault.ts';
import { waitUntil } from '../system/time.ts';
import { type ClientProcess, findClientProcess } from './client-process.ts';
import { contextTools } from './context-tools.ts';
import { taskTools } from './task-tools.ts';
import type { Tool, ToolContext } from './tool.ts';

// Without it, the SDK tells the agent only that an input is invalid, and not why.
z.config(english());

const ANNOUNCE_MS = 3000;

process.stdin.on('end', () => process.exit());
serveTools().catch((error: unknown) => logFault('the tools did not start', error).then(() => process.exit(1)));

async function serveTools(): Promise<void> {
  const client = await findClientProcess();
  const server = new McpServer({ name: 'claude-safe', version: '1' });
  for (const tool of toolsFor(client)) {
    const { name, description, schema: inputSchema, annotations } = tool;
    server.registerTool(
      name,
      { description, inputSchema, annotations, _meta: ALWAYS_LOADED },
      (input, { signal, _meta }) => call(tool, input, client, { signal, callId: callIdOf(_meta) }),
    );
  }
  const transport = new StdioServerTransport();
  const send = transport.send.bind(transport);
  transport.send = async (message) => {
    await send(message);
    if ('result' in message && 'tools' in message.result) void announce(client);
  };
  await server.connect(transport);
}

function toolsFor({ reach, isHeadless }: ClientProcess): Tool[] {
  if (reach === 'nothing') return [];
  // Without its interface, Claude Code refuses to be told to compact.
  return [...contextTools, ...taskTools].filter(({ name }) => !(isHeadless && name === 'compact'));
}

/** A supervisor that runs alone may still be starting. With none, nobody is waiting to hear it. */
async function announce(client: ClientProcess): Promise<void> {
  const isHeard = async (): Promise<boolean> =>
    (await Promise.allSettled([ask(client.runDir(), 'tools/listed', {})]))[0].status === 'fulfilled';
  await waitUntil(isHeard, ANNOUNCE_MS, 100);
}

async function call(
  tool: Tool,
  input: unknown,
  client: ClientProcess,
  request: Pick<ToolContext, 'signal' | 'callId'>,
): Promise<CallToolResult> {
  try {
    const runDir = client.runDir();
    const session = await readRunSession(runDir);
    const folder = sessionFolder(session.backupDir, session.sessionId);
    const isConfined = client.reach !== 'project';
    const text = await tool.call(input, { ...session, ...request, runDir, folder, isConfined });
    return { content: [{ type: 'text', text }] };
  } catch (error) {
    await logFault(`the tool ${tool.name} failed`, error);
    return { content: [{ type: 'text', text: explain(error) }], isError: true };
  }
}
