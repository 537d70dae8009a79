// `npm start`: runs claude-safe on the user's own claude, or else on the pinned copy.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CURRENT, fetchPinned, pinnedClaude } from './pinned-claude.js';

const env = { ...process.env };
if (!env.PATH.split(':').some((dir) => existsSync(join(dir, 'claude')))) {
  await fetchPinned(CURRENT);
  env.CLAUDE_SAFE_CLAUDE_PATH ||= pinnedClaude(CURRENT);
}
const args = [join(import.meta.dirname, '../bin/claude-safe.js'), ...process.argv.slice(2)];
// npm runs scripts in the package's folder, and notes where the user was.
const { status } = spawnSync(process.execPath, args, { stdio: 'inherit', env, cwd: env.INIT_CWD });
process.exit(status ?? 1);
