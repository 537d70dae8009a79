// The fields of a transcript's line that we read. One of another shape than expected counts as absent, since the format
// changes from week to week. This runs for every line, where a zod schema took longer than parsing the JSON did.

import { isObject } from '../../system/fs/json-file.ts';

type Fields = Record<string, unknown>;
type Typed<Rest> = { type: string } & Partial<Rest>;

export type TranscriptRecord = Typed<ReturnType<typeof readRecord>>;
export type Block = Typed<ReturnType<typeof readBlock>>;

const text = (value: unknown) => (typeof value === 'string' ? value : undefined);
const flag = (value: unknown) => (typeof value === 'boolean' ? value : undefined);
const number = (value: unknown) => (typeof value === 'number' && Number.isFinite(value) ? value : undefined);
const nested = <T>(value: unknown, read: (fields: Fields) => T) => (isObject(value) ? read(value) : undefined);

export function recordIn(json: unknown): TranscriptRecord | undefined {
  return isObject(json) && typeof json.type === 'string' ? readRecord(json.type, json) : undefined;
}

export function contentIn(value: unknown): string | Block[] | undefined {
  if (!Array.isArray(value)) return text(value);
  return value.map((block: unknown) =>
    isObject(block) && typeof block.type === 'string' ? readBlock(block.type, block) : { type: 'unreadable' },
  );
}

function readRecord(type: string, record: Fields) {
  return {
    type,
    parentUuid: record.parentUuid === null ? null : text(record.parentUuid),
    subtype: text(record.subtype),
    uuid: text(record.uuid),
    logicalParentUuid: text(record.logicalParentUuid),
    version: text(record.version),
    entrypoint: text(record.entrypoint),
    sessionId: text(record.sessionId),
    agentId: text(record.agentId),
    timestamp: text(record.timestamp),
    cwd: text(record.cwd),
    gitBranch: text(record.gitBranch),
    slug: text(record.slug),
    teamName: text(record.teamName),
    turnOrigin: text(record.turnOrigin),
    operation: text(record.operation),
    continuedInSessionId: text(record.continuedInSessionId),
    error: text(record.error),
    customTitle: text(record.customTitle),
    aiTitle: text(record.aiTitle),
    summary: text(record.summary),
    isSidechain: flag(record.isSidechain),
    isMeta: flag(record.isMeta),
    holdsPersonsWords: flag(record.holdsPersonsWords),
    isCompactSummary: flag(record.isCompactSummary),
    isApiErrorMessage: flag(record.isApiErrorMessage),
    quotaLimits: nested(record.quotaLimits, ({ resetsAt }) => ({ resetsAt: number(resetsAt) })),
    origin: nested(record.origin, readOrigin),
    message: nested(record.message, readMessage),
    toolUseResult: record.toolUseResult,
    attachment: nested(record.attachment, readAttachment),
    compactMetadata: nested(record.compactMetadata, readCompaction),
    content: contentIn(record.content),
  };
}

function readMessage(message: Fields) {
  return {
    id: text(message.id),
    content: contentIn(message.content),
    model: text(message.model),
    stop_reason: text(message.stop_reason),
    usage: nested(message.usage, (usage) => ({
      input_tokens: number(usage.input_tokens),
      output_tokens: number(usage.output_tokens),
      cache_creation_input_tokens: number(usage.cache_creation_input_tokens),
      cache_read_input_tokens: number(usage.cache_read_input_tokens),
    })),
  };
}

function readBlock(type: string, block: Fields) {
  return {
    type,
    text: text(block.text),
    id: text(block.id),
    name: text(block.name),
    input: block.input,
    tool_use_id: text(block.tool_use_id),
    is_error: flag(block.is_error),
    content: block.content,
    thinking: text(block.thinking),
    source: nested(block.source, ({ media_type, data }) => ({ media_type: text(media_type), data: text(data) })),
  };
}

function readAttachment({ type, prompt, content, isMeta, origin }: Fields) {
  if (typeof type !== 'string') return undefined;
  return { type, prompt: contentIn(prompt), content, isMeta: flag(isMeta), origin: nested(origin, readOrigin) };
}

function readOrigin({ kind }: Fields) {
  return typeof kind === 'string' ? { kind } : undefined;
}

function readCompaction({ trigger, preTokens, messagesSummarized, preservedMessages }: Fields) {
  return {
    trigger: text(trigger),
    preTokens: number(preTokens),
    messagesSummarized: number(messagesSummarized),
    preservedMessages: nested(preservedMessages, ({ uuids }) =>
      Array.isArray(uuids) && uuids.every((id) => typeof id === 'string') ? { uuids } : undefined,
    ),
  };
}
