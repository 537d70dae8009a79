import type { Host } from './host.ts';

let hasSteppedAside = false;

/** A prefix in Claude Code's own settings replaces ours, so we take its place again and run it from ours. */
export async function keepPrefix($: Host): Promise<void> {
  const current = (await $.env.get('CLAUDE_CODE_SHELL_PREFIX')) ?? '';
  if (current === __PREFIX__ || !(await $.fs.exists(__PREFIX__))) return;
  // A daemon passes on the prefix of whichever launch started it.
  if (!__OUR_PREFIXES__.test(current)) await $.env.set('CLAUDE_SAFE_RUN_USER_PREFIX', current);
  await $.env.set('CLAUDE_CODE_SHELL_PREFIX', __PREFIX__);
}

/** With our prefix deleted, and no supervisor to put it back in time, every command would fail. */
export async function stepAsideIfGone($: Host): Promise<void> {
  const isGone = !(await $.fs.exists(__PREFIX__));
  if (isGone === hasSteppedAside) return;
  hasSteppedAside = isGone;
  const prefix = isGone ? ((await $.env.get('CLAUDE_SAFE_RUN_USER_PREFIX')) ?? '') : __PREFIX__;
  await $.env.set('CLAUDE_CODE_SHELL_PREFIX', prefix);
}
