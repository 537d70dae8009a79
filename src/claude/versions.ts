/** The first release of Claude Code with each thing that we rely on. CI runs a release on each side of every one. */
export const SINCE = {
  support: '2.1.59',
  /** Before it, naming this event silently turns off every hook of the plugin. */
  stopFailureHook: '2.1.78',
  /** Before it, `cleanupPeriodDays: 0` is the way to have no transcripts written. */
  refusesZeroCleanupDays: '2.1.89',
  /** Before it, a script reaches a shell prefix with a backslash added before each `!`. */
  prefixGetsExactScript: '2.1.89',
  retryWatchdog: '2.1.186',
  module: '2.1.287',
  /** Before it, listening to `tool.run` makes Claude Code reject the whole module, on screen. */
  moduleToolEvents: '2.1.326',
  /** Before it, the module cannot give a background session our prefix. */
  backgroundSessions: '2.1.326',
  /** Before it, the module cannot give our prefix to a session that loads the plugin from the skills folder. */
  enable: '2.1.326',
};

/** False for a version that is not known. */
export function versionHas(version: string | undefined, feature: keyof typeof SINCE): boolean {
  const rank = (text: string): number =>
    text.split('.').reduce((sum, part) => sum * 100_000 + Number.parseInt(part, 10), 0);
  return version !== undefined && rank(version) >= rank(SINCE[feature]);
}
