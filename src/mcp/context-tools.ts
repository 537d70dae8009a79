import * as z from 'zod/mini';
import { CONTEXT_LIMIT } from '../claude/hooks/config.ts';
import { compactInput } from '../compaction/request.ts';
import { saveCheckpoint } from '../handoff/checkpoint.ts';
import { checkpointInput } from '../handoff/checkpoint-input.ts';
import { briefOf, latestWork } from '../handoff/saved-brief.ts';
import { askRun } from '../protocol/client.ts';
import { recall } from './recall.ts';
import { defineTool, type Tool } from './tool.ts';

export const contextTools: Tool[] = [
  defineTool(
    'checkpoint',
    'Save your working state. It comes back verbatim after a compaction, a clear or a resume. Lists add up until the task changes.',
    checkpointInput,
    async (input, context) => {
      const folder = context.folder;
      await saveCheckpoint(folder, input);
      return `Checkpoint saved to ${folder.handoff}`;
    },
  ),
  defineTool(
    'compact',
    'Compact or clear your context when this turn ends. Call checkpoint first, and end your turn afterwards.',
    compactInput,
    (input, { runDir }) => askRun(runDir, '/compact', JSON.stringify(input)),
  ),
  defineTool(
    'recall',
    "Search this session's whole history, including what compaction dropped. With no query: the brief of this project's latest work.",
    z.object({ query: z.optional(z.string().check(z.maxLength(500))) }),
    async ({ query = '' }, { folder, cwd, markers }) =>
      query.trim()
        ? recall(folder, query)
        : briefOf(await latestWork(folder, cwd), { settings: { markers }, cwd, limit: CONTEXT_LIMIT }),
  ),
];
