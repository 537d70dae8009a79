// The agent's MCP server. It works from the files, so all but `compact` outlive a dead supervisor.

import { existsSync } from 'node:fs';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod/mini';
import english from 'zod/v4/locales/en.js';
import { ALWAYS_LOADED, callIdOf } from '../claude/own-tools.ts';
import { ask } from '../protocol/client.ts';
import { RUN_DIR_VARIABLE, runDirOf } from '../store/run-dir.ts';
import { readRunSession } from '../store/run-session.ts';
import { sessionFolder } from '../store/session-folder.ts';
import { explain } from '../system/errors.ts';
import { logFault } from '../system/log-fault.ts';
import { identify } from '../system/process/identity.ts';
import { waitUntil } from '../system/time.ts';
import { contextTools } from './context-tools.ts';
import { taskTools } from './task-tools.ts';
import type { Tool, ToolContext } from './tool.ts';

// Without it, the SDK tells the agent only that an input is invalid, and not why.
z.config(english());

const ANNOUNCE_MS = 3000;

const server = new McpServer({ name: 'claude-safe', version: '1' });

for (const tool of [...contextTools, ...taskTools]) {
  const { name, description, schema: inputSchema, annotations } = tool;
  server.registerTool(
    name,
    { description, inputSchema, annotations, _meta: ALWAYS_LOADED },
    (input, { signal, _meta }) => call(tool, input, { signal, callId: callIdOf(_meta) }),
  );
}
process.stdin.on('end', () => process.exit());
const transport = new StdioServerTransport();
const send = transport.send.bind(transport);
transport.send = async (message) => {
  await send(message);
  if ('result' in message && 'tools' in message.result) void announce();
};
void server.connect(transport);

/** A session that the launcher did not start has a folder of its own, and may have inherited the name of another's. */
function findRunDir(): string {
  const parent = identify(process.ppid);
  if (parent && existsSync(runDirOf(parent))) return runDirOf(parent);
  return process.env.CLAUDE_JOB_DIR ? '' : (process.env[RUN_DIR_VARIABLE] ?? '');
}

/** A background session's supervisor may still be starting. With none, nobody is waiting to hear it. */
async function announce(): Promise<void> {
  const isHeard = async (): Promise<boolean> =>
    (await Promise.allSettled([ask(findRunDir(), 'tools/listed', {})]))[0].status === 'fulfilled';
  await waitUntil(isHeard, ANNOUNCE_MS, 100);
}

async function call(
  tool: Tool,
  input: unknown,
  request: Pick<ToolContext, 'signal' | 'callId'>,
): Promise<CallToolResult> {
  try {
    const runDir = findRunDir();
    const { sessionId, backupDir, cwd, markers, anchor } = await readRunSession(runDir);
    const text = await tool.call(input, {
      runDir,
      cwd,
      markers,
      anchor,
      ...request,
      folder: sessionFolder(backupDir, sessionId),
    });
    return { content: [{ type: 'text', text }] };
  } catch (error) {
    await logFault(`the tool ${tool.name} failed`, error);
    return { content: [{ type: 'text', text: explain(error) }], isError: true };
  }
}
