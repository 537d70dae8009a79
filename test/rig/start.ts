// `npm start`: runs claude-safe on the user's own claude, or else on the pinned copy.
import { spawnSync } from 'node:child_process';
import { findClaude } from '../../src/claude/program.ts';
import { CLAUDE_SAFE, CURRENT, fetchPinned, pinnedClaude } from './pinned.ts';

const env = { ...process.env };
try {
  findClaude(undefined);
} catch (error) {
  if (error.code !== 'NO_CLAUDE') throw error;
  await fetchPinned(CURRENT);
  env.CLAUDE_SAFE_CLAUDE_PATH ||= pinnedClaude(CURRENT);
}
// npm runs scripts in the package's folder, and notes where the user was.
const { status } = spawnSync(process.execPath, [CLAUDE_SAFE, ...process.argv.slice(2)], {
  stdio: 'inherit',
  env,
  cwd: env.INIT_CWD,
});
process.exit(status ?? 1);
