import * as z from 'zod/mini';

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
  logicalParentUuid: text,
  sessionId: text,
  agentId: text,
  timestamp: text,
  cwd: text,
  gitBranch: text,
  isSidechain: flag,
  isMeta: flag,
  isCompactSummary: flag,
  isApiErrorMessage: flag,
  origin: maybe(z.object({ kind: z.string() })),
  message: maybe(
    z.object({
      id: text,
      model: text,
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
  attachment: maybe(z.object({ type: z.string(), prompt: maybe(contentSchema), commandMode: text })),
  compactMetadata: maybe(z.object({ trigger: text })),
  customTitle: text,
  aiTitle: text,
  summary: text,
});

/** The fields of a transcript line that we read. */
export type TranscriptRecord = z.infer<typeof recordSchema>;
export type Block = z.infer<typeof blockSchema>;

/** Undefined for a line that is not a record, such as a torn one. */
export function parseRecord(line: Buffer | string): TranscriptRecord | undefined {
  try {
    return recordSchema.safeParse(JSON.parse(line.toString())).data;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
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
