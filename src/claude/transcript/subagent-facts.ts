import * as z from 'zod/mini';
import { parseJson } from '../../system/fs/json-file.ts';
import { maybe } from '../../system/schema.ts';
import type { Entry } from './entries.ts';
import { blocksOf, type TranscriptRecord, textOf } from './records.ts';
import type { Work } from './subagent-work.ts';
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
  tokens?: number;
  /** Set for a fact that may as well concern a command, and so introduces no subagent. */
  onlyIfKnown?: boolean;
};

const text = maybe(z.string());
const callSchema = z.object({ description: text, subagent_type: text, prompt: text });
const resultSchema = z.object({
  agentId: text,
  agent_id: text,
  agentType: text,
  status: text,
  description: text,
  prompt: text,
  content: z.optional(z.unknown()),
  totalTokens: maybe(z.number()),
});
const metaSchema = z.object({ agentType: text, description: text, toolUseId: text, name: text });
const handbackSchema = z.object({ message: z.string() });

const NOTICE_STATUS: Record<string, AgentStatus> = {
  completed: 'completed',
  killed: 'killed',
  stopped: 'killed',
  failed: 'failed',
};

export function agentFactsOf(record: TranscriptRecord, entries: Entry[]): AgentFact[] {
  return entries.flatMap((entry): AgentFact[] => {
    switch (entry.kind) {
      case 'tool-call': {
        const call =
          entry.tool === 'Task' || entry.tool === 'Agent' ? callSchema.safeParse(entry.input).data : undefined;
        return call
          ? [
              {
                toolUseId: entry.toolUseId,
                description: call.description,
                type: call.subagent_type,
                prompt: call.prompt,
              },
            ]
          : [];
      }
      case 'tool-result':
        return [readResult(entry, record.toolUseResult)];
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

function readResult(
  { toolUseId, text: shown, isError }: Extract<Entry, { kind: 'tool-result' }>,
  toolUseResult: unknown,
): AgentFact {
  const known = { toolUseId, onlyIfKnown: true };
  if (isError) return { ...known, status: /interrupt|doesn't want/i.test(shown) ? 'killed' : 'failed', report: shown };
  const result = resultSchema.safeParse(toolUseResult).data;
  // A subagent's own transcript keeps no structured results, so there the text is all we have of a nested one.
  const agentId = result?.agentId ?? result?.agent_id ?? shown.match(/(?<=\bagentId: )[\w-]+/g)?.at(-1);
  const isLaunch = result?.status ? result.status !== 'completed' : /^(Async agent launched|Spawned)/.test(shown);
  const facts = {
    toolUseId,
    // Only a subagent's own result has both.
    onlyIfKnown: !(result?.agentId && result.prompt),
    agentId,
    type: result?.agentType,
    description: result?.description,
    prompt: result?.prompt,
  };
  if (isLaunch) return facts;
  return { ...facts, status: 'completed', report: textOf(result?.content) || shown, tokens: result?.totalTokens };
}

export function parseAgentMeta(agentId: string, json: string): AgentFact {
  const meta = metaSchema.safeParse(parseJson(json)).data;
  return { agentId, toolUseId: meta?.toolUseId, type: meta?.agentType, description: meta?.description ?? meta?.name };
}

/** The report that a subagent hands back through a tool, if this record does so. */
export function handbackOf(record: TranscriptRecord): string | undefined {
  const call = blocksOf(record).find(({ type, name }) => type === 'tool_use' && name === 'SubagentHandback');
  return handbackSchema.safeParse(call?.input).data?.message;
}

/** Claude Code's own helpers, such as the summariser, leave files like a subagent's. */
export function isInternalAgent(agentId: string, work: Work | undefined, wasCalled: boolean): boolean {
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
