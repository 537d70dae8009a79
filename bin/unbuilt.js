// `claude` may be an alias for us, so it has to run all the same.
const { spawnSync } = require('node:child_process');
const { constants } = require('node:os');

// A `claude` that leads back to us must not start a loop.
if (process.env.CLAUDE_SAFE_RUN_UNBUILT === JSON.stringify(process.argv.slice(2))) process.exit(1);
console.error(
  'claude-safe: This install was never built, so nothing is protected. In a clone, run "npm ci && npm run build" and install it again.',
);
const env = { ...process.env, CLAUDE_SAFE_RUN_UNBUILT: JSON.stringify(process.argv.slice(2)) };
for (const name of ['SIGINT', 'SIGQUIT']) process.on(name, () => {});
const { status, signal } = spawnSync('claude', process.argv.slice(2), { stdio: 'inherit', env });
process.exit(status ?? (signal ? 128 + constants.signals[signal] : 127));
