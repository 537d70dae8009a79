import * as z from 'zod/mini';
import { CONTEXT_LIMIT } from '../claude/hooks/config.ts';
import { saveCheckpoint } from '../handoff/checkpoint.ts';
import { checkpointInput } from '../handoff/checkpoint-input.ts';
import { briefOf, latestWork } from '../handoff/saved-brief.ts';
import { ask } from '../protocol/client.ts';
import { compactInput } from '../protocol/messages.ts';
import { digestOfSession } from '../store/transcript-reader.ts';
import { recall } from './recall.ts';
import { defineTool, type Tool } from './tool.ts';

export const contextTools: Tool[] = [
  defineTool(
    'checkpoint',
    'adds',
    'Save your working state. It comes back verbatim after a compaction, a clear or a resume. Lists add up until the task changes.',
    checkpointInput,
    async (input, { folder, anchor, callId }) => {
      await saveCheckpoint(folder, { input, callId }, await digestOfSession(folder, anchor));
      return `Checkpoint saved to ${folder.handoff}`;
    },
  ),
  defineTool(
    'compact',
    'adds',
    'Compact or clear your context when this turn ends. Call checkpoint first, and end your turn afterwards.',
    compactInput,
    (input, { runDir }) => ask(runDir, 'compact', input),
  ),
  defineTool(
    'recall',
    'reads',
    "Search this session's whole history, including what compaction dropped. With no query: the brief of this project's latest work.",
    z.object({ query: z.optional(z.string().check(z.maxLength(500))) }),
    async ({ query = '' }, context) => {
      const { folder, cwd, markers, anchor } = context;
      return query.trim()
        ? recall(context, query)
        : briefOf(await latestWork(folder, cwd), { settings: { markers }, cwd, anchor, limit: CONTEXT_LIMIT });
    },
  ),
];
