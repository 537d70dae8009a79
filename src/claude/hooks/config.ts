import { OWN_TOOL_PREFIX } from '../own-tools.ts';
import { versionHas } from '../versions.ts';

/** Above the hook script's own limits, so that those are what ends a slow hook. */
const TIMEOUT_SECONDS = 60;

export type PluginOptions = {
  version: string | undefined;
  moduleReportsTools: boolean;
  /** In a stream of JSON, a hook at start-up is printed before the first line that readers expect. */
  startsSilently: boolean;
  /** Set for the copy that every session loads after `enable`. Only its hook can tell of a move to the background. */
  isShared?: boolean;
  /** Given where sessions that the launcher did not start are to get a supervisor. */
  launch?: object;
  /** What the scripts run. By default our own Node, and the first curl on PATH. */
  programs?: { node: string; curl: string };
};

/** Our `hooks.json`. One event that a version does not know would silently turn off every hook in it. */
export function hookConfig({ version, moduleReportsTools, startsSilently, isShared }: PluginOptions): object {
  // Without braces the shell expands the variable, so any path is safe. The user sees this command after /compact.
  const run = (argument = '', matcher?: string): object => ({
    matcher,
    hooks: [{ type: 'command', command: `"$CLAUDE_PLUGIN_ROOT"/hook ${argument}`.trim(), timeout: TIMEOUT_SECONDS }],
  });
  const allowOwnTools = run('allow', `^${OWN_TOOL_PREFIX}.*`);
  const toolHooks = moduleReportsTools
    ? // Only a hook says which permission mode these two have led to.
      { PreToolUse: [allowOwnTools], PostToolUse: [run('', 'EnterPlanMode|ExitPlanMode')] }
    : { PreToolUse: [allowOwnTools, run('', 'Bash')], PostToolUse: [run()], PostToolUseFailure: [run('', 'Bash')] };
  const hooks = {
    SessionStart: [run('backup', startsSilently ? `compact|clear${isShared ? '|fork' : ''}` : undefined)],
    SessionEnd: [run('end')],
    UserPromptSubmit: [run('prompt')],
    Stop: [run()],
    PreCompact: [run('backup')],
    PermissionRequest: [run()],
    SubagentStart: [run()],
    SubagentStop: [run()],
    ...(versionHas(version, 'stopFailureHook') ? { StopFailure: [run()] } : {}),
    ...toolHooks,
  };
  return version && !versionHas(version, 'module') ? { hooks } : { hooks, modules: ['./register.js'] };
}

/** Claude Code shows the model only a preview of anything longer. */
export const CONTEXT_LIMIT = 10_000;

export type HookReply = { context?: string; notice?: string; instructions?: string; refusal?: string };

export function carriesContext(eventName: string): boolean {
  return ['SessionStart', 'UserPromptSubmit', 'PostToolUse'].includes(eventName);
}

export function carriesNotice(eventName: string): boolean {
  return carriesContext(eventName) || eventName === 'Stop';
}

/** What a hook prints. Other events get nothing: output from SubagentStop would make the subagent answer again. */
export function formatHookReply(eventName: string, { context, notice, instructions, refusal }: HookReply): string {
  if (refusal) return JSON.stringify({ decision: 'block', reason: refusal });
  if (eventName === 'PreCompact') return instructions ?? '';
  // Claude Code ignores this hook's answer, so the script itself shows it.
  if (eventName === 'SessionEnd') return notice ?? '';
  if (!context && !notice) return '';
  const hookSpecificOutput = context ? { hookEventName: eventName, additionalContext: context } : undefined;
  return JSON.stringify({ systemMessage: notice || undefined, hookSpecificOutput });
}
