import * as z from 'zod/mini';
import { parseJson } from '../../system/fs/json-file.ts';
import { maybe } from '../../system/schema.ts';
import { oneLine } from '../../system/text/plain.ts';
import { asText } from './subagent-facts.ts';
import type { SubagentWork } from './subagent-work.ts';

const text = maybe(z.string());
const recordSchema = z.object({
  taskId: z.string(),
  script: text,
  status: text,
  error: text,
  result: z.optional(z.unknown()),
  totalTokens: maybe(z.number()),
});
const journalSchema = z.object({ type: z.string(), agentId: z.string(), label: text, result: z.optional(z.unknown()) });

/** The run that a side file belongs to, if it is one of a workflow's agents. */
export function workflowRunOf(name: string): string | undefined {
  return /^subagents\/workflows\/([^/]+)\//.exec(name)?.[1];
}

/** One run of a workflow, from its record and its journal. `read` gives a side file's latest text by its name. */
export async function readWorkflow(
  taskId: string,
  runId: string,
  read: (name: string) => Promise<string | undefined>,
): Promise<SubagentWork | undefined> {
  const [recordText, journal] = [
    await read(`workflows/${runId}.json`),
    await read(`subagents/workflows/${runId}/journal.jsonl`),
  ];
  const stored = recordSchema.safeParse(parseJson(recordText ?? '')).data;
  // A run that is resumed gets a new task, and its record is written again.
  const record = stored?.taskId === taskId ? stored : undefined;
  const lines = (journal ?? '').split('\n').flatMap((line) => journalSchema.safeParse(parseJson(line)).data ?? []);
  const agents = lines
    .filter(({ type }) => type === 'started')
    .map(({ agentId, label = '' }) => {
      const end = lines.find((line) => line.type === 'result' && line.agentId === agentId);
      return `### ${oneLine(label)} (${oneLine(agentId)})\n\n${end ? asText(end.result) : 'No answer. Its own report has its work so far.'}`;
    });
  if (!record && agents.length === 0) return undefined;
  const isDone = record?.status === 'completed';
  return {
    prompt: record?.script,
    reports: isDone ? [asText(record.result)] : [],
    steps: record?.error ? [record.error] : [],
    ending: isDone ? 'completed' : record?.status === 'failed' ? 'failed' : undefined,
    tokens: record?.totalTokens,
    agents,
  };
}
