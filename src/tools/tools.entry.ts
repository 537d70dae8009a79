// The agent's MCP server. It works from the files, so all but `compact` outlive a dead supervisor.
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod/mini';
import { RUN_DIR_VARIABLE } from '../store/run-dir.ts';
import { readRunSession } from '../store/run-session.ts';
import { sessionFolder } from '../store/session-folder.ts';
import { explain, SafeError } from '../system/errors.ts';
import { contextTools } from './context-tools.ts';
import { taskTools } from './task-tools.ts';

const tools = [...contextTools, ...taskTools];
const runDir = process.env[RUN_DIR_VARIABLE] ?? '';
const server = new Server({ name: 'claude-safe', version: '1' }, { capabilities: { tools: {} } });

server.setRequestHandler(ListToolsRequestSchema, () => ({
  tools: tools.map(({ name, description, schema }) => ({
    name,
    description,
    inputSchema: describeInput(schema),
    _meta: { 'anthropic/alwaysLoad': true },
  })),
}));

server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal }) => {
  try {
    const tool = tools.find(({ name }) => name === params.name);
    if (!tool) throw new SafeError('UNKNOWN_TOOL', `There is no tool "${params.name}".`);
    const { sessionId, backupDir, cwd, markers } = await readRunSession(runDir);
    const text = await tool.call(params.arguments ?? {}, {
      runDir,
      cwd,
      markers,
      signal,
      folder: sessionFolder(backupDir, sessionId),
    });
    return { content: [{ type: 'text', text }] };
  } catch (error) {
    return { content: [{ type: 'text', text: explain(error) }], isError: true };
  }
});

process.stdin.on('end', () => process.exit());
await server.connect(new StdioServerTransport());

/** Leaves out the keywords that cost the agent tokens in every request and tell it nothing. */
function describeInput(schema: z.ZodMiniType): { type: 'object' } {
  const isNoise = (key: string): boolean =>
    ['$schema', 'additionalProperties', 'propertyNames', 'minimum', 'maxLength'].includes(key);
  return JSON.parse(
    JSON.stringify(z.toJSONSchema(schema), (key, value: unknown) => (isNoise(key) ? undefined : value)),
  );
}
