import * as z from 'zod/mini';
import { maybe } from '../../system/schema.ts';
import { isSessionId } from '../session-id.ts';
import { readToolCall, readToolResult, type ToolFact } from '../transcript/tool-facts.ts';
import { readPrompt } from '../transcript/user-words.ts';

type SessionSource = 'startup' | 'resume' | 'clear' | 'compact' | 'fork';
type Trigger = 'manual' | 'auto';

/** `waitsFor` has the ids of the background work and scheduled jobs that are left, where the version says. */
export type TurnEnd = {
  kind: 'turn-end';
  error: string | undefined;
  /** Claude Code's name for the kind of error, such as "rate_limit". */
  errorKind: string | undefined;
  isInvalidRequest: boolean;
  /** A Stop hook has already sent the agent back to work in this turn. */
  wasSentBack: boolean;
  lastMessage: string | undefined;
  waitsFor: string[];
  scheduledJobs: number;
};

type Happening =
  | { kind: 'session-start'; source: SessionSource }
  /** It is neither a clear nor an exit when the user resumes another session. */
  | { kind: 'session-end'; isClear: boolean; isExit: boolean }
  /** `request` is what the user asked, unless it is a notice or a prompt of ours. */
  | { kind: 'prompt'; request: string | undefined }
  | TurnEnd
  | { kind: 'dialog'; tool: string; input: unknown }
  | { kind: 'pre-compact'; trigger: Trigger }
  | { kind: 'subagent-start'; agentType: string }
  | { kind: 'subagent-stop'; agentType: string; lastMessage: string | undefined }
  | { kind: 'tool-start'; tool: string; toolUseId: string; facts: ToolFact[] }
  | { kind: 'tool-end'; tool: string; toolUseId: string; facts: ToolFact[] };

/** A hook's payload, in our own terms. `agentId` names the subagent that it concerns, where Claude Code says. */
export type HookEvent = Happening & {
  name: string;
  sessionId: string;
  transcriptPath: string | undefined;
  cwd: string | undefined;
  agentId: string | undefined;
  permissionMode: string | undefined;
  /** Added by our module, which can ask. */
  context: { tokens: number; compactsAt: number } | undefined;
};

const text = maybe(z.string());

const payloadSchema = z.object({
  hook_event_name: z.string(),
  session_id: z.string().check(z.refine(isSessionId)),
  transcript_path: text,
  cwd: text,
  agent_id: text,
  permission_mode: text,
  agent_type: text,
  last_assistant_message: text,
  source: maybe(z.enum(['startup', 'resume', 'clear', 'compact', 'fork'])),
  reason: text,
  prompt: text,
  error: text,
  trigger: text,
  stop_hook_active: maybe(z.boolean()),
  background_tasks: maybe(z.array(z.object({ id: text }))),
  session_crons: maybe(z.array(z.object({ id: text }))),
  context: maybe(z.object({ tokens: z.number(), compactsAt: z.number() })),
  tool_name: text,
  tool_use_id: text,
  tool_input: z.optional(z.unknown()),
  tool_response: z.optional(z.unknown()),
});

type Payload = z.infer<typeof payloadSchema>;

/** Undefined for a payload that is malformed or of an unknown event. */
export function parseHookEvent(json: unknown): HookEvent | undefined {
  const payload = payloadSchema.safeParse(json).data;
  const happening = payload && readHappening(payload);
  if (!happening) return undefined;
  const { hook_event_name: name, session_id: sessionId, transcript_path, cwd, agent_id: agentId, context } = payload;
  return {
    ...happening,
    name,
    sessionId,
    transcriptPath: transcript_path || undefined,
    cwd,
    agentId,
    context,
    permissionMode: payload.permission_mode,
  };
}

function readHappening(payload: Payload): Happening | undefined {
  const { tool_name: tool = '', tool_use_id: toolUseId = '', agent_type: agentType = '', prompt = '' } = payload;
  switch (payload.hook_event_name) {
    case 'SessionStart':
      return { kind: 'session-start', source: payload.source ?? 'startup' };
    case 'SessionEnd':
      return {
        kind: 'session-end',
        isClear: payload.reason === 'clear',
        isExit: payload.reason !== 'clear' && payload.reason !== 'resume',
      };
    case 'UserPromptSubmit':
      return { kind: 'prompt', request: readPrompt(prompt).find((entry) => entry.kind === 'request')?.text };
    case 'Stop':
    case 'StopFailure': {
      const { last_assistant_message: lastMessage, background_tasks: tasks = [], session_crons: jobs = [] } = payload;
      const error = payload.hook_event_name === 'Stop' ? undefined : (lastMessage ?? payload.error ?? 'unknown error');
      return {
        kind: 'turn-end',
        error,
        // Only the refusals that Claude Code knows by their words get the name.
        isInvalidRequest:
          payload.error === 'invalid_request' ||
          (payload.error === 'unknown' && /^API Error: (400|413)\b/.test(error ?? '')),
        errorKind: payload.error,
        wasSentBack: payload.stop_hook_active === true,
        lastMessage,
        scheduledJobs: jobs.length,
        waitsFor: [...tasks, ...jobs].map(({ id }) => id ?? ''),
      };
    }
    case 'PermissionRequest':
      return { kind: 'dialog', tool, input: payload.tool_input };
    case 'PreCompact':
      return {
        kind: 'pre-compact',
        trigger: payload.trigger === 'manual' ? 'manual' : 'auto',
      };
    case 'SubagentStart':
      return { kind: 'subagent-start', agentType };
    case 'SubagentStop':
      return { kind: 'subagent-stop', agentType, lastMessage: payload.last_assistant_message };
    case 'PreToolUse':
      return { kind: 'tool-start', tool, toolUseId, facts: readToolCall(toolUseId, tool, payload.tool_input) };
    case 'PostToolUse':
    case 'PostToolUseFailure': {
      const facts = [
        ...readToolCall(toolUseId, tool, payload.tool_input),
        ...readToolResult(toolUseId, payload.tool_response),
      ];
      return { kind: 'tool-end', tool, toolUseId, facts };
    }
    default:
      return undefined;
  }
}
