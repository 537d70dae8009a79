import { join } from 'node:path';
import { CURRENT } from './pinned.ts';

/** Stands a script in for Claude Code, for tests of the terminal and of faults. Its path tells us its version. */
export function fakeProgram(desk, script, name = 'fake') {
  return desk.write(join(desk.root, 'claude/versions', CURRENT, name), script, 0o755);
}

/** The same in Node. Returns our flag for it. */
export function fakeClaude(desk, body, name = 'fake') {
  return `--claude-path=${fakeProgram(desk, `#!/usr/bin/env node\nconst fs = require('node:fs');\n${body}`, name)}`;
}
