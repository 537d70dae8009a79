/** How Claude Code names our MCP tools. */
export const OWN_TOOL_PREFIX = 'mcp__plugin_safe_tools__';

export const CHECKPOINT_TOOL = `${OWN_TOOL_PREFIX}checkpoint`;

/** Puts a tool in every request, instead of behind a search. */
export const ALWAYS_LOADED = { 'anthropic/alwaysLoad': true };

/** The id that the transcript gives the call which an MCP request carries out. */
export function callIdOf(meta: Record<string, unknown> | undefined): string | undefined {
  const id = meta?.['claudecode/toolUseId'];
  return typeof id === 'string' ? id : undefined;
}
