// Run by the shell prefix. Prints its argument as a command for sh, with an MCP server's words quoted again.
import { shellQuote } from '../../system/text/plain.ts';
import { findServerCommand } from './mcp-servers.ts';

const [joined = ''] = process.argv.slice(2);
void findServerCommand(joined, JSON.parse(process.env.CLAUDE_SAFE_RUN_MCP_CONFIGS ?? '[]')).then((words) =>
  process.stdout.write(words ? `exec ${words.map(shellQuote).join(' ')}` : joined),
);
