import { join } from 'node:path';

/** From the next launch on, our MCP server keeps its answers back for `silentMs`. */
export function slowOurServer(desk, silentMs) {
  const preload = desk.write(
    join(desk.root, 'slow.cjs'),
    `if (process.env.CLAUDE_SAFE_RUN_TOOLS) {
      process.stdout.cork();
      setTimeout(() => process.stdout.uncork(), ${silentMs});
    }`,
  );
  // Claude Code's own patience with a server would otherwise stand in for our limit.
  Object.assign(desk.env, { NODE_OPTIONS: `--require ${preload}`, MCP_TIMEOUT: '1000000' });
}
