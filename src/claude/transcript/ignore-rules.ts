// The only parts of a transcript that a reader is not shown. Whatever is not listed here is shown, if need be as "other".

/** Each rule's name says why nobody misses what it covers. A kind is `type`, or `type/subtype` where there is one. */
const RULES = {
  'repeats what another record holds': [
    'last-prompt',
    'call-started',
    'progress',
    'tools-used',
    'system/stop_hook_summary',
    'attachment/task_reminder',
    'attachment/todo_reminder',
    'attachment/task_status',
    'attachment/compact_file_reference',
    'attachment/invoked_skills',
  ],
  'is summed up at the top of an export': [
    'summary',
    'ai-title',
    'custom-title',
    'agent-name',
    'cost-state',
    'continued-in',
    'system/api_error',
  ],
  "is Claude Code's bookkeeping": [
    'file-history-snapshot',
    'file-history-delta',
    'attribution-snapshot',
    'mode',
    'permission-mode',
    'agent-color',
    'agent-setting',
    'atis-latch',
    'system/turn_duration',
    'system/microcompact_boundary',
    'attachment/command_permissions',
  ],
  "is Claude Code's standing instructions to the model": [
    'attachment/prompt_snapshot',
    'attachment/environment',
    'attachment/model',
    'attachment/date',
    'attachment/date_change',
    'attachment/session_context',
    'attachment/remote_session_change',
    'attachment/deferred_tools_delta',
    'attachment/agent_listing_delta',
    'attachment/mcp_instructions_delta',
    'attachment/skill_listing',
    'attachment/silent_turn_reminder',
    'attachment/auto_mode',
    'block/local-command-caveat',
  ],
  'is a copy of a raw request': ['api-request'],
  'only moves a queued message along': ['queue-operation/dequeue', 'queue-operation/remove', 'queue-operation/popAll'],
  'is the reply that Claude Code makes up to close a turn': ['block/no-response'],
  'is encrypted': ['block/redacted_thinking'],
  'holds no text': ['empty'],
} as const;

export type IgnoreRule = keyof typeof RULES;

const BY_KIND = new Map<string, IgnoreRule>(
  Object.entries(RULES).flatMap(([rule, kinds]) => kinds.map((kind) => [kind, rule as IgnoreRule] as const)),
);

export function ignoreRuleFor(kind: string): IgnoreRule | undefined {
  return BY_KIND.get(kind);
}
