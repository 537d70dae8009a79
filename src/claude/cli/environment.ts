/** What an enclosing Claude Code sets for its commands, and which would be untrue of the session that we start. */
const OF_THE_OUTER_SESSION = [
  'CLAUDE_SESSION_ID',
  'CLAUDE_CODE_SESSION_ID',
  'CLAUDE_PID',
  'CLAUDE_JOB_DIR',
  'CLAUDE_PROJECT_DIR',
  'CLAUDE_ENV_FILE',
];

export const OUR_PREFIXES = /\/claude-safe[^/]*\/(plugins\/)?[0-9a-f]{12}\/prefix$/;

export type OwnEnvironment = { prefix: string; sessionId: string | undefined; mcpConfigs: string[] };

export function environmentFor(inherited: NodeJS.ProcessEnv, own: OwnEnvironment): NodeJS.ProcessEnv {
  const env = withoutOurPrefix(inherited);
  if (env.CLAUDE_CODE_ENTRYPOINT || env.CLAUDE_SAFE_RUN_DIR) for (const name of OF_THE_OUTER_SESSION) delete env[name];
  env.CLAUDE_SAFE_RUN_USER_PREFIX = env.CLAUDE_CODE_SHELL_PREFIX ?? '';
  env.CLAUDE_CODE_SHELL_PREFIX = own.prefix;
  env.CLAUDE_SAFE_RUN_MCP_CONFIGS = JSON.stringify(own.mcpConfigs);
  // Our prefix runs in bash, which drops PS1 when it is not interactive.
  if (env.PS1) env.CLAUDE_SAFE_RUN_PS1 = env.PS1;
  if (own.sessionId) env.CLAUDE_SESSION_ID = own.sessionId;
  return env;
}

/** Our prefix puts the user's back for its children, so ours is inherited only where that step was bypassed. */
export function withoutOurPrefix(inherited: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { CLAUDE_CODE_SHELL_PREFIX: prefix = '', ...env } = inherited;
  if (!OUR_PREFIXES.test(prefix)) return { ...inherited };
  return env.CLAUDE_SAFE_RUN_USER_PREFIX ? { ...env, CLAUDE_CODE_SHELL_PREFIX: env.CLAUDE_SAFE_RUN_USER_PREFIX } : env;
}

/** Differs between a Claude Code's own environment and that of its commands. */
export function insideClaudeMark({
  CLAUDE_CODE_ENTRYPOINT = '',
  CLAUDECODE = '',
  CLAUDE_PID = '',
}: NodeJS.ProcessEnv): string {
  return `${CLAUDE_CODE_ENTRYPOINT}/${CLAUDECODE}/${CLAUDE_PID}`;
}

/** How Claude Code reads a variable that switches something on. */
export function isTurnedOn(value: unknown): boolean {
  return /^\s*(1|true|yes|on)\s*$/i.test(String(value));
}

/** Claude Code would take all from the last " -" on for the prefix's options. */
export function canHoldPrefix(dir: string): boolean {
  return !dir.includes(' -');
}

const DEFAULT_WINDOW = 200_000;
const LARGE_WINDOW = 1_000_000;
/** What Claude Code keeps free for the summary and the next reply. */
const RESERVED_TOKENS = 33_000;

/** Where automatic compaction starts, for versions that cannot be asked. */
export function estimateCompactsAt(contextTokens: number): number {
  const window =
    Number(process.env.CLAUDE_CODE_AUTO_COMPACT_WINDOW) ||
    (contextTokens > DEFAULT_WINDOW ? LARGE_WINDOW : DEFAULT_WINDOW);
  const share = Number(process.env.CLAUDE_AUTOCOMPACT_PCT_OVERRIDE) / 100 || 1;
  return Math.min(window - RESERVED_TOKENS, window * share);
}

/** A start that loads plugins and ends with its empty input. It reads no settings, starts no server and asks no model. */
export function idleStart(configDir: string): { args: string[]; env: NodeJS.ProcessEnv } {
  return {
    args: [
      '--print',
      '--verbose',
      '--input-format=stream-json',
      '--output-format=stream-json',
      '--setting-sources=',
      '--strict-mcp-config',
      '--no-session-persistence',
    ],
    env: { CLAUDE_CONFIG_DIR: configDir, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' },
  };
}
