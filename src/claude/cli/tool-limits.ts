/** How far the agent's tools may reach: not at all, into their own session, or into the whole project's history. */
export type Reach = 'nothing' | 'session' | 'project';

/**
 * Claude Code applies `--tools` only to its built-in tools, and ours ask for no permission. So whoever limits the agent
 * on the command line, as the Agent SDK does for its options, would not limit ours unless we read those flags too.
 */
export function readReach(flags: Map<string, string[]>, isHeadless: boolean): Reach {
  const names = (flag: string): string[] =>
    (flags.get(flag) ?? []).flatMap((list) => list.split(/[\s,]+/)).filter(Boolean);
  if (flags.has('--tools') && names('--tools').length === 0) return 'nothing';
  const isLimited =
    names('--tools').some((name) => name !== 'default') ||
    [...names('--disallowedTools'), ...names('--disallowed-tools')].length > 0 ||
    // With nobody to ask, the allowed tools are the only ones that run.
    (isHeadless && [...names('--allowedTools'), ...names('--allowed-tools')].length > 0) ||
    flags.get('--permission-mode')?.at(-1) === 'dontAsk' ||
    flags.has('--permission-prompt-tool') ||
    flags.has('--restricted');
  return isLimited ? 'session' : 'project';
}

export function narrowest(...reaches: (string | undefined)[]): Reach {
  return (['nothing', 'session'] as const).find((reach) => reaches.includes(reach)) ?? 'project';
}
