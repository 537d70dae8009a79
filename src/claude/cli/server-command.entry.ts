// Run by the shell prefix. Prints its argument as a command for sh that starts the MCP server as it was configured.
import { shellQuote } from '../../system/text/plain.ts';
import { findServer } from './mcp-servers.ts';

const [given = ''] = process.argv.slice(2);
void findServer(given, JSON.parse(process.env.CLAUDE_SAFE_RUN_MCP_CONFIGS ?? '[]')).then((server) => {
  if (!server) return process.stdout.write(given);
  const exports = Object.entries(server.env)
    .filter(([name]) => /^DYLD_\w+$/.test(name))
    .map(([name, value]) => `export ${name}=${shellQuote(value)}; `);
  return process.stdout.write(`${exports.join('')}exec ${server.words.map(shellQuote).join(' ')}`);
});
