import * as z from 'zod/mini';
import { parseJson } from '../../system/fs/json-file.ts';
import { NEWLINE } from '../../system/fs/lines.ts';

const BOUNDARY = 'compact_boundary';

/** A field of another shape than expected counts as absent: Claude Code's records change from week to week. */
export const maybe = <T extends z.ZodMiniType>(schema: T) => z.catch(z.optional(schema), undefined);

const text = maybe(z.string());
const flag = maybe(z.boolean());
const tokens = maybe(z.number());

const blockSchema = z.object({
  type: z.string(),
  text,
  id: text,
  name: text,
  input: z.optional(z.unknown()),
  tool_use_id: text,
  is_error: flag,
  content: z.optional(z.unknown()),
});

const contentSchema = z.union([z.string(), z.array(blockSchema)]);

const recordSchema = z.object({
  type: z.string(),
  subtype: text,
  uuid: text,
  parentUuid: maybe(z.nullable(z.string())),
  sessionId: text,
  agentId: text,
  timestamp: text,
  cwd: text,
  isSidechain: flag,
  isMeta: flag,
  isCompactSummary: flag,
  isApiErrorMessage: flag,
  origin: maybe(z.object({ kind: z.string() })),
  message: maybe(
    z.object({
      id: text,
      content: maybe(contentSchema),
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
  attachment: maybe(z.object({ type: z.string(), prompt: maybe(contentSchema), content: z.optional(z.unknown()) })),
  compactMetadata: maybe(z.object({ trigger: text })),
  content: text,
  customTitle: text,
  aiTitle: text,
  summary: text,
});

/** The fields of a transcript line that we read. */
export type TranscriptRecord = z.infer<typeof recordSchema>;
export type Block = z.infer<typeof blockSchema>;

/** Undefined for a line that is not a record, such as a torn one. */
export function parseRecord(line: Buffer | string): TranscriptRecord | undefined {
  return recordSchema.safeParse(parseJson(line.toString())).data;
}

export function blocksOf(record: TranscriptRecord): Block[] {
  const content = record.message?.content ?? [];
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

/** The text of a message's or a tool result's content. */
export function textOf(content: unknown): string {
  const parsed = contentSchema.safeParse(content).data ?? '';
  return typeof parsed === 'string' ? parsed : parsed.flatMap((block) => block.text ?? []).join('\n');
}

/** How many tokens the context held after this reply. */
export function contextTokensOf(record: TranscriptRecord): number {
  return Object.values(record.message?.usage ?? {}).reduce<number>((sum, part) => sum + (part ?? 0), 0);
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

/** Where the lines that mark a compaction start in `lines`. Parses only the few that could. */
export function findBoundaries(lines: Buffer): number[] {
  const starts: number[] = [];
  for (let at = lines.indexOf(BOUNDARY); at !== -1; ) {
    const start = lines.lastIndexOf(NEWLINE, at) + 1;
    const end = lines.indexOf(NEWLINE, at);
    if (end === -1) break;
    if (isBoundary(parseRecord(lines.subarray(start, end)))) starts.push(start);
    at = lines.indexOf(BOUNDARY, end);
  }
  return starts;
}

export function withParent(line: Buffer, parentUuid: string | null): Buffer {
  return Buffer.from(`${JSON.stringify({ ...JSON.parse(line.toString()), parentUuid })}\n`);
}

/** Newer versions log each raw request too. Those lines are most of the file, and tell us nothing. */
export function isRequestLog(line: Buffer): boolean {
  return line.toString('latin1', 0, 20) === '{"type":"api-request';
}
