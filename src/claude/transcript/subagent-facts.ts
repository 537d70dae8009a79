import * as z from 'zod/mini';
import { isObject, parseJson } from '../../system/fs/json-file.ts';
import { maybe, shape } from '../../system/schema.ts';
import type { Entry } from './entries.ts';
import { type TranscriptRecord, textOf } from './records.ts';
import type { SubagentWork } from './subagent-work.ts';
import { parseTaskNotices } from './task-notices.ts';

export type AgentStatus = 'running' | 'completed' | 'killed' | 'failed';

/** What a parent's transcript says about one subagent. It is known by the call's id, by its own, or by both. */
export type AgentFact = {
  toolUseId?: string;
  agentId?: string;
  description?: string;
  type?: string;
  prompt?: string;
  status?: AgentStatus;
  report?: string;
  /** What it sent in mid-run. */
  sent?: string;
  /** The name of a teammate in a pane of its own. Its transcript is another session's, so its messages stand for it. */
  paneName?: string;
  tokens?: number;
  /** Set for a workflow, whose agents and record are filed under it. */
  runId?: string;
  /** Set for a fact that may as well concern a command, and so introduces no subagent. */
  onlyIfKnown?: boolean;
};

const text = maybe(z.string());
const callSchema = z.object({ description: text, subagent_type: text, prompt: text });
const agentResult = shape({
  agentId: text,
  agent_id: text,
  agentType: text,
  status: text,
  description: text,
  prompt: text,
  content: z.optional(z.unknown()),
  totalTokens: maybe(z.number()),
  name: text,
  tmux_pane_id: text,
});
/** Nearly every result is another tool's and has none of these, which is quicker to see than to parse it. */
const AGENT_FIELDS = ['agentId', 'agent_id', 'status', 'content', 'totalTokens'];
const metaSchema = z.object({ agentType: text, description: text, toolUseId: text, name: text });
const workflowCall = z.object({ script: text });
const workflowResult = shape({ taskId: z.string(), runId: z.string(), summary: text, workflowName: text });
const messageSchema = z.object({ message: z.optional(z.unknown()), content: text });

const NOTICE_STATUS: Record<string, AgentStatus> = {
  completed: 'completed',
  killed: 'killed',
  stopped: 'killed',
  failed: 'failed',
};

export function agentFactsOf(record: TranscriptRecord, entries: Entry[]): AgentFact[] {
  return entries.flatMap((entry): AgentFact[] => {
    switch (entry.kind) {
      case 'tool-call':
        return readCall(entry);
      case 'tool-result':
        return [readResult(entry, record.toolUseResult)];
      case 'team-message': {
        const { from: paneName, text: said, endsTurn } = entry;
        const news = endsTurn
          ? ({ status: 'completed', report: said || undefined } as const)
          : ({ status: 'running', sent: said } as const);
        return [{ paneName, ...news, onlyIfKnown: true }];
      }
      case 'task-stopped':
        return [{ agentId: entry.taskId, status: 'killed', onlyIfKnown: true }];
      case 'task-notice':
        return parseTaskNotices(entry.text).map(({ taskId, status, agentDescription, result, tokens }) => ({
          agentId: taskId,
          description: agentDescription,
          status: NOTICE_STATUS[status],
          report: result,
          tokens,
          onlyIfKnown: agentDescription === undefined,
        }));
      default:
        return [];
    }
  });
}

function readCall({ toolUseId, tool, input }: Extract<Entry, { kind: 'tool-call' }>): AgentFact[] {
  if (tool === 'Workflow') return [{ toolUseId, type: 'workflow', prompt: workflowCall.safeParse(input).data?.script }];
  const call = tool === 'Task' || tool === 'Agent' ? callSchema.safeParse(input).data : undefined;
  return call ? [{ toolUseId, description: call.description, type: call.subagent_type, prompt: call.prompt }] : [];
}

function readResult(
  { toolUseId, text: shown, isError }: Extract<Entry, { kind: 'tool-result' }>,
  toolUseResult: unknown,
): AgentFact {
  const known = { toolUseId, onlyIfKnown: true };
  if (isError) return { ...known, status: /interrupt|doesn't want/i.test(shown) ? 'killed' : 'failed', report: shown };
  const workflow = workflowResult(toolUseResult);
  if (workflow)
    return {
      toolUseId,
      agentId: workflow.taskId,
      runId: workflow.runId,
      type: 'workflow',
      description: `Workflow: ${workflow.summary ?? workflow.workflowName}`,
      status: 'running',
    };
  const result =
    isObject(toolUseResult) && AGENT_FIELDS.some((name) => name in toolUseResult)
      ? agentResult(toolUseResult)
      : undefined;
  // A subagent's own transcript keeps no structured results, so there the text is all we have of a nested one.
  const agentId = result?.agentId ?? result?.agent_id ?? lastAgentIdIn(shown);
  const isLaunch = result?.status ? result.status !== 'completed' : /^(Async agent launched|Spawned)/.test(shown);
  const facts = {
    toolUseId,
    // Only a subagent's own result has both.
    onlyIfKnown: !(result?.agentId && result.prompt),
    agentId,
    type: result?.agentType,
    description: result?.description,
    prompt: result?.prompt,
    paneName: result?.tmux_pane_id && result.tmux_pane_id !== 'in-process' ? result.name : undefined,
  };
  if (isLaunch) return facts;
  return { status: 'completed', report: textOf(result?.content) || shown, tokens: result?.totalTokens, ...facts };
}

function lastAgentIdIn(shown: string): string | undefined {
  // Most results have none, and a plain search tells that many times sooner.
  return shown.includes('agentId: ') ? [...shown.matchAll(/\bagentId: ([\w-]+)/g)].at(-1)?.[1] : undefined;
}

export function parseAgentMeta(agentId: string, json: string): AgentFact {
  const meta = metaSchema.safeParse(parseJson(json)).data;
  return { agentId, toolUseId: meta?.toolUseId, type: meta?.agentType, description: meta?.description ?? meta?.name };
}

/** What a call delivers, if it is one of an agent's ways to report. `isFinal` if nothing that it says later is passed on. */
export function deliveryOf(tool: string, input: unknown): { text: string; isFinal: boolean } | undefined {
  if (tool === 'StructuredOutput') return { text: asText(input), isFinal: true };
  const call = tool === 'SubagentHandback' || tool === 'SendMessage' ? messageSchema.safeParse(input).data : undefined;
  const message = call?.message ?? call?.content;
  return message === undefined ? undefined : { text: asText(message), isFinal: tool === 'SubagentHandback' };
}

export function asText(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value ?? null, null, 2);
}

/** Claude Code's own helpers, such as the summariser, leave files like a subagent's. */
export function isInternalAgent(agentId: string, work: SubagentWork | undefined, wasCalled: boolean): boolean {
  // A warm-up's file may hold nothing but its one reply.
  const isWarmUp =
    work && !wasCalled && (work.prompt?.trim() === 'Warmup' || (work.prompt === undefined && work.steps.length <= 1));
  return (
    /^a(compact|prompt_suggestion|side_question|session_memory|extract_memories|auto_dream)-/.test(agentId) ||
    isWarmUp === true
  );
}

export function isApiError(report: string): boolean {
  return /^API Error: [^\n]*$/.test(report.trim());
}
