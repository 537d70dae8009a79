import { isAtLeast } from '../cli/program.ts';

/** How Claude Code names our MCP tools. */
export const OWN_TOOL_PREFIX = 'mcp__plugin_safe_tools__';

/** Puts a tool in every request, instead of behind a search. */
export const ALWAYS_LOADED = { 'anthropic/alwaysLoad': true };

export const MODULE_SINCE = '2.1.287';
const STOP_FAILURE_SINCE = '2.1.78';
/** Above the hook script's own limits, so that those are what ends a slow hook. */
const TIMEOUT_SECONDS = 60;

/** Our `hooks.json`. One event that a version does not know would silently turn off every hook in it. */
export function hookConfig(version: string | undefined, moduleReportsTools: boolean): object {
  // Without braces the shell expands the variable, so any path is safe. The user sees this command after /compact.
  const run = (argument = '', matcher?: string): object => ({
    matcher,
    hooks: [{ type: 'command', command: `"$CLAUDE_PLUGIN_ROOT"/hook ${argument}`.trim(), timeout: TIMEOUT_SECONDS }],
  });
  const allowOwnTools = run('allow', `^${OWN_TOOL_PREFIX}.*`);
  const toolHooks = moduleReportsTools
    ? { PreToolUse: [allowOwnTools] }
    : { PreToolUse: [allowOwnTools, run('', 'Bash')], PostToolUse: [run()] };
  const hooks = {
    SessionStart: [run('backup')],
    SessionEnd: [run()],
    UserPromptSubmit: [run()],
    Stop: [run()],
    PreCompact: [run('backup')],
    PermissionRequest: [run()],
    SubagentStart: [run()],
    SubagentStop: [run()],
    ...(isAtLeast(version, STOP_FAILURE_SINCE) ? { StopFailure: [run()] } : {}),
    ...toolHooks,
  };
  return version && !isAtLeast(version, MODULE_SINCE) ? { hooks } : { hooks, modules: ['./register.js'] };
}

/** Claude Code shows the model only a preview of anything longer. */
export const CONTEXT_LIMIT = 10_000;

export type HookReply = { context?: string; notice?: string; instructions?: string };

export function carriesContext(eventName: string): boolean {
  return ['SessionStart', 'UserPromptSubmit', 'PostToolUse'].includes(eventName);
}

export function carriesNotice(eventName: string): boolean {
  return carriesContext(eventName) || eventName === 'Stop';
}

/** What a hook prints. Other events get nothing: output from SubagentStop would make the subagent answer again. */
export function formatHookReply(eventName: string, { context, notice, instructions }: HookReply): string {
  if (eventName === 'PreCompact') return instructions ?? '';
  if (!context && !notice) return '';
  const hookSpecificOutput = context ? { hookEventName: eventName, additionalContext: context } : undefined;
  return JSON.stringify({ systemMessage: notice || undefined, hookSpecificOutput });
}
