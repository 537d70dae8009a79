import * as z from 'zod/mini';
import { parseJson } from '../../system/fs/json-file.ts';
import { limitNesting } from '../../system/nesting.ts';
import { maybe } from '../../system/schema.ts';

export const BOUNDARY = 'compact_boundary';

const text = maybe(z.string());
const flag = maybe(z.boolean());
const tokens = maybe(z.number());

const origin = maybe(z.object({ kind: z.string() }));

const blockSchema = z.object({
  type: z.string(),
  text,
  id: text,
  name: text,
  input: z.optional(z.unknown()),
  tool_use_id: text,
  is_error: flag,
  content: z.optional(z.unknown()),
  thinking: text,
  source: maybe(z.object({ media_type: text, data: text })),
});

const contentSchema = z.union([z.string(), z.array(z.catch(blockSchema, { type: 'unreadable' }))]);

const recordSchema = z.object({
  type: z.string(),
  subtype: text,
  uuid: text,
  parentUuid: maybe(z.nullable(z.string())),
  logicalParentUuid: text,
  version: text,
  entrypoint: text,
  sessionId: text,
  agentId: text,
  timestamp: text,
  cwd: text,
  gitBranch: text,
  slug: text,
  teamName: text,
  turnOrigin: text,
  operation: text,
  continuedInSessionId: text,
  isSidechain: flag,
  isMeta: flag,
  holdsPersonsWords: flag,
  isCompactSummary: flag,
  isApiErrorMessage: flag,
  error: text,
  quotaLimits: maybe(z.object({ resetsAt: maybe(z.number()) })),
  origin,
  message: maybe(
    z.object({
      id: text,
      content: maybe(contentSchema),
      model: text,
      stop_reason: text,
      usage: maybe(
        z.object({
          input_tokens: tokens,
          output_tokens: tokens,
          cache_creation_input_tokens: tokens,
          cache_read_input_tokens: tokens,
        }),
      ),
    }),
  ),
  toolUseResult: z.optional(z.unknown()),
  attachment: maybe(
    z.object({
      type: z.string(),
      prompt: maybe(contentSchema),
      content: z.optional(z.unknown()),
      isMeta: flag,
      origin,
    }),
  ),
  compactMetadata: maybe(
    z.object({
      trigger: text,
      preTokens: tokens,
      messagesSummarized: maybe(z.number()),
      preservedMessages: maybe(z.object({ uuids: z.array(z.string()) })),
    }),
  ),
  content: maybe(contentSchema),
  customTitle: text,
  aiTitle: text,
  summary: text,
});

/** The fields of a transcript line that we read. */
export type TranscriptRecord = z.infer<typeof recordSchema>;
export type Block = z.infer<typeof blockSchema>;

/** An editor may have put a BOM before the first line, and `trim` takes that for white space. */
export function parseLine(line: Buffer | string): unknown {
  return limitNesting(parseJson(line.toString().trim()));
}

/** Undefined for a line that is not a record, such as a torn one. */
export function parseRecord(line: Buffer | string): TranscriptRecord | undefined {
  return recordIn(parseLine(line));
}

export function recordIn(json: unknown): TranscriptRecord | undefined {
  return recordSchema.safeParse(json).data;
}

export function blocksOf(record: TranscriptRecord): Block[] {
  const content = record.message?.content ?? [];
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

export function blocksIn(content: unknown): Block[] {
  const parsed = contentSchema.safeParse(content).data ?? [];
  return typeof parsed === 'string' ? [{ type: 'text', text: parsed }] : parsed;
}

/** The text of a message's or a tool result's content. */
export function textOf(content: unknown): string {
  if (typeof content === 'string') return content;
  return blocksIn(content)
    .flatMap((block) => block.text ?? [])
    .join('\n');
}

/** False for a row that a fault has left with its id and nothing to say. */
export function hasContent(record: TranscriptRecord): boolean {
  const says = (block: Block): boolean =>
    block.type === 'tool_result'
      ? blocksIn(block.content).some(says)
      : block.type !== 'text' || Boolean(block.text?.trim());
  return !isMessage(record) || blocksOf(record).some(says);
}

export function isMessage(record: TranscriptRecord | undefined): boolean {
  return record?.type === 'user' || record?.type === 'assistant';
}

/** Whether the record is a link in the main conversation's chain of parents. */
export function isChained(record: TranscriptRecord | undefined): record is TranscriptRecord & { uuid: string } {
  return record?.uuid !== undefined && record.parentUuid !== undefined && !record.isSidechain;
}

export function isBoundary(record: TranscriptRecord | undefined): boolean {
  return record?.type === 'system' && record.subtype === BOUNDARY && !record.isSidechain;
}

export function withParent(line: Buffer, parentUuid: string | null): Buffer {
  return Buffer.from(`${JSON.stringify({ ...JSON.parse(line.toString()), parentUuid })}\n`);
}

/** Newer versions log each raw request too. Those lines are most of the file, and tell us nothing. */
export function isRequestLog(line: Buffer): boolean {
  return line.toString('latin1', 0, 20) === '{"type":"api-request';
}
