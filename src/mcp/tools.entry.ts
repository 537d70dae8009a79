// The agent's MCP server. It works from the files, so all but `compact` outlive a dead supervisor.

import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js';
import { ALWAYS_LOADED } from '../claude/hooks/config.ts';
import { RUN_DIR_VARIABLE } from '../store/run-dir.ts';
import { readRunSession } from '../store/run-session.ts';
import { sessionFolder } from '../store/session-folder.ts';
import { explain } from '../system/errors.ts';
import { logFault } from '../system/log-fault.ts';
import { contextTools } from './context-tools.ts';
import { taskTools } from './task-tools.ts';
import type { Tool } from './tool.ts';

const runDir = process.env[RUN_DIR_VARIABLE] ?? '';
const server = new McpServer({ name: 'claude-safe', version: '1' });

for (const tool of [...contextTools, ...taskTools]) {
  const { name, description, schema: inputSchema } = tool;
  server.registerTool(name, { description, inputSchema, _meta: ALWAYS_LOADED }, (input, { signal }) =>
    call(tool, input, signal),
  );
}
process.stdin.on('end', () => process.exit());
void server.connect(new StdioServerTransport());

async function call(tool: Tool, input: unknown, signal: AbortSignal): Promise<CallToolResult> {
  try {
    const { sessionId, backupDir, cwd, markers } = await readRunSession(runDir);
    const text = await tool.call(input, { runDir, cwd, markers, signal, folder: sessionFolder(backupDir, sessionId) });
    return { content: [{ type: 'text', text }] };
  } catch (error) {
    await logFault(`the tool ${tool.name} failed`, error);
    return { content: [{ type: 'text', text: explain(error) }], isError: true };
  }
}
