import type { Host } from './host.ts';

let ourPrefix: string | undefined;
let hasSteppedAside = false;

/** A prefix in Claude Code's own settings replaces ours, so we take its place again and run it from ours. */
export async function keepPrefix($: Host, prefix: string): Promise<void> {
  ourPrefix = prefix;
  const current = (await $.env.get('CLAUDE_CODE_SHELL_PREFIX')) ?? '';
  if (current === prefix || !(await $.fs.exists(prefix))) return;
  // A daemon passes on the prefix of whichever launch started it.
  if (!__OUR_PREFIXES__.test(current)) await $.env.set('CLAUDE_SAFE_RUN_USER_PREFIX', current);
  await $.env.set('CLAUDE_CODE_SHELL_PREFIX', prefix);
}

/** With our prefix deleted, and no supervisor to put it back in time, every command would fail. */
export async function stepAsideIfGone($: Host): Promise<void> {
  if (!ourPrefix) return;
  const isGone = !(await $.fs.exists(ourPrefix));
  if (isGone === hasSteppedAside) return;
  hasSteppedAside = isGone;
  const prefix = isGone ? ((await $.env.get('CLAUDE_SAFE_RUN_USER_PREFIX')) ?? '') : ourPrefix;
  await $.env.set('CLAUDE_CODE_SHELL_PREFIX', prefix);
}
