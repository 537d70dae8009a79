import * as z from 'zod/mini';
import { CONTEXT_LIMIT } from '../claude/hooks/config.ts';
import { saveCheckpoint } from '../handoff/checkpoint.ts';
import { checkpointInput } from '../handoff/checkpoint-input.ts';
import { briefOf, whereWasI } from '../handoff/saved-brief.ts';
import { findTaskFile } from '../handoff/task-file.ts';
import { ask } from '../protocol/client.ts';
import { compactInput } from '../protocol/messages.ts';
import { digestOfSession } from '../store/transcript-reader.ts';
import { recall, recallAt } from './recall.ts';
import { defineTool, type Tool } from './tool.ts';

export const contextTools: Tool[] = [
  defineTool(
    'checkpoint',
    'adds',
    'Save your working state. It comes back verbatim after a compaction, a clear or a resume. Lists add up until the task changes.',
    checkpointInput,
    async (input, { folder, cwd, anchor, callId }) => {
      const digest = await digestOfSession(folder, anchor);
      await saveCheckpoint(folder, { input, callId }, digest);
      const taskFile = findTaskFile(digest.workDir ?? cwd, cwd);
      return `Checkpoint saved to ${folder.handoff}${taskFile ? `\nThe project also keeps its own task file, which this did not change: ${taskFile}` : ''}`;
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
    "Search this project's whole history, including what compaction dropped. With no input: the brief of its unfinished work.",
    z.object({
      query: z.optional(z.string().check(z.maxLength(500), z.describe('Words in any order; "quotes" for a phrase'))),
      at: z.optional(z.string().check(z.maxLength(500), z.describe('From a hit or a cut: gives the messages there'))),
    }),
    async ({ query = '', at = '' }, context) => {
      if (at.trim()) return recallAt(context, at.trim());
      if (query.trim()) return recall(context, query);
      const { cwd, markers, anchor, isConfined } = context;
      const { folder, notes } = isConfined
        ? { folder: context.folder, notes: [] }
        : await whereWasI(context.folder, cwd);
      return briefOf(folder, { settings: { markers }, cwd, anchor, notes, isConfined, limit: CONTEXT_LIMIT });
    },
  ),
];
