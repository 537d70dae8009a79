import { join } from 'node:path';

/** Stands a Node script in for Claude Code, for tests of the terminal and of faults. Returns our flag for it. */
export function fakeClaude(desk, body, name = 'fake') {
  return `--claude-path=${desk.write(join(desk.root, name), `#!/usr/bin/env node\nconst fs = require('node:fs');\n${body}`, 0o755)}`;
}
