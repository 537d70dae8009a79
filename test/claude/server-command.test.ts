import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { installPlugin } from '../../src/claude/hooks/plugin.ts';
import { shellQuote } from '../../src/system/text/plain.ts';
import { CURRENT, openDesk } from '../rig/index.ts';

it('gives an MCP server its DYLD_* variables back where the system drops them', async () => {
  const desk = await openDesk();
  const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue('darwin');
  const { prefix } = installPlugin(desk.plugins, { version: CURRENT });
  platform.mockRestore();
  const server = desk.write(join(desk.root, 'my server'), '#!/bin/sh\necho "$1 $DYLD_LIBRARY_PATH"\n', 0o755);
  desk.write(join(desk.project, '.mcp.json'), {
    mcpServers: { mine: { command: server, args: ["it's"], env: { DYLD_LIBRARY_PATH: '/a b' } } },
  });
  const env = { CLAUDE_PROJECT_DIR: desk.project, CLAUDE_CODE_SESSION_ID: 'a' };
  expect((await desk.run([prefix, [server, "it's"].map(shellQuote).join(' ')], { env })).stdout).toBe("it's /a b");
});
