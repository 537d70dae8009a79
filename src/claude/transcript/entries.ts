import type { ApiError } from './api-errors.ts';
import { readApiError } from './api-errors.ts';
import type { Block } from './records.ts';
import { blocksIn, blocksOf, isBoundary, type TranscriptRecord, textOf } from './records.ts';
import { readToolCall, readToolResult, type ToolFact } from './tool-facts.ts';

export type Tokens = { input: number; output: number; cacheRead: number; cacheWrite: number };

/** What a transcript record says, in our own terms. */
export type Entry =
  /** `length` is that of the whole, where `text` may be cut. */
  | { kind: 'request'; text: string; length?: number }
  | { kind: 'own-prompt' }
  | { kind: 'interruption' }
  | { kind: 'thinking'; text: string }
  | { kind: 'image'; mediaType: string; base64: string }
  | { kind: 'reply'; text: string }
  /** One reply spans several records, which repeat its usage; `Step.replyId` tells them apart. */
  | { kind: 'usage'; tokens: Tokens; contextTokens: number }
  | ApiError
  | { kind: 'tool-call'; toolUseId: string; tool: string; input: unknown }
  | { kind: 'tool-result'; toolUseId: string; text: string; isError: boolean }
  | { kind: 'task-notice'; text: string }
  | { kind: 'boundary' }
  | { kind: 'compaction-error'; error: string }
  | { kind: 'attachment'; hookContext: string }
  /** Old versions take the API's error for the summary; `error` is set for those. */
  | { kind: 'summary'; text: string; error: string | undefined }
  | { kind: 'title'; text: string; byUser: boolean }
  | ToolFact;

/** The start of every prompt that we submit, so that none is taken for the user's request. */
export const OWN_PROMPT_MARK = '[claude-safe]';

const MACHINE_TEXT = /^\s*(<(local-command-|bash-(input|stdout|stderr)|system-reminder)|([^\n]*\n)?<teammate-message)/;
/** A real summary runs over many lines. An error is one line between Claude Code's introduction and its closing words. */
const ONE_LINE_SUMMARY =
  /^(?:[^\n]*\n+)?([^\n]+)(?:\n+(?:If you need|Please continue|Continue the|Recent messages)|\s*$)/;
const ERROR_WORDS = /API Error|too (large|long|low)|exceeds|\blimit\b|\/login|API key|timed out|PDF/;
const HOUSEKEEPING_COMMANDS = /^\/(compact|clear|exit|quit|resume|model|config|context|cost|status|tasks|mcp|rename)$/;

export function entriesOf(record: TranscriptRecord): Entry[] {
  switch (record.type) {
    case 'user':
      return [...readUser(record), ...imagesIn(blocksOf(record))];
    case 'assistant':
      return readAssistant(record);
    case 'attachment':
      return readAttachment(record.attachment);
    case 'queue-operation':
      return readPrompt(record.content ?? '').filter((entry) => entry.kind === 'task-notice');
    case 'system':
      return isBoundary(record) ? [{ kind: 'boundary' }] : readCommandError(record.content ?? '');
    default: {
      const title = record.customTitle ?? record.aiTitle ?? record.summary;
      return title ? [{ kind: 'title', text: title, byUser: record.customTitle !== undefined }] : [];
    }
  }
}

function readAttachment(attachment: TranscriptRecord['attachment']): Entry[] {
  // What is sent in mid-turn is recorded only as an attachment.
  if (attachment?.type === 'queued_command') return readPrompt(textOf(attachment.prompt));
  const isContext = attachment?.type === 'hook_additional_context';
  return [{ kind: 'attachment', hookContext: isContext ? JSON.stringify(attachment.content ?? '') : '' }];
}

function readCommandError(text: string): Entry[] {
  const error = /^<local-command-stderr>(.*compact.*)<\/local-command-stderr>/is.exec(text)?.[1];
  return error ? [{ kind: 'compaction-error', error }] : [];
}

function readUser(record: TranscriptRecord): Entry[] {
  const results = blocksOf(record).filter((block) => block.type === 'tool_result');
  if (results.length > 0) {
    return results.flatMap(({ tool_use_id: toolUseId = '', content, is_error: isError = false }) => [
      { kind: 'tool-result', toolUseId, text: textOf(content), isError },
      ...(isError ? [] : readToolResult(toolUseId, record.toolUseResult)),
    ]);
  }
  const text = textOf(record.message?.content);
  if (record.isCompactSummary) return [{ kind: 'summary', text, error: errorIn(text) }];
  if (text.startsWith('<local-command-stderr>')) return readCommandError(text);
  const isHuman = !record.isMeta && (record.origin?.kind ?? 'human') === 'human';
  return readPrompt(text).filter((entry) => isHuman || entry.kind !== 'request');
}

function errorIn(summary: string): string | undefined {
  const line = ONE_LINE_SUMMARY.exec(summary)?.[1];
  return line && ERROR_WORDS.test(line) ? line : undefined;
}

/** Tells a person's words from what Claude Code, or we, submit in their place. */
export function readPrompt(text: string): Entry[] {
  if (text.trimStart().startsWith('<task-notification>')) return [{ kind: 'task-notice', text }];
  if (text.startsWith('[Request interrupted by user')) return [{ kind: 'interruption' }];
  if (text.startsWith(OWN_PROMPT_MARK)) return [{ kind: 'own-prompt' }];
  if (!text.trim() || MACHINE_TEXT.test(text)) return [];
  if (!/^\s*<command-(name|message)>/.test(text)) return [{ kind: 'request', text }];
  const name = /<command-name>(.*?)<\/command-name>/s.exec(text)?.[1] ?? '';
  const args = /<command-args>(.*)<\/command-args>/s.exec(text)?.[1] ?? '';
  return HOUSEKEEPING_COMMANDS.test(name) ? [] : [{ kind: 'request', text: `${name} ${args}`.trim() }];
}

function readAssistant(record: TranscriptRecord): Entry[] {
  const entries = blocksOf(record).flatMap(({ type, text, thinking, id = '', name = '', input }): Entry[] => {
    if (type === 'text' && text)
      return [record.isApiErrorMessage ? readApiError(text, record) : { kind: 'reply', text }];
    if (thinking) return [{ kind: 'thinking', text: thinking }];
    if (type !== 'tool_use') return [];
    return [{ kind: 'tool-call', toolUseId: id, tool: name, input }, ...readToolCall(id, name, input)];
  });
  const usage = record.message?.usage;
  const tokens = {
    input: usage?.input_tokens ?? 0,
    output: usage?.output_tokens ?? 0,
    cacheRead: usage?.cache_read_input_tokens ?? 0,
    cacheWrite: usage?.cache_creation_input_tokens ?? 0,
  };
  const contextTokens = tokens.input + tokens.output + tokens.cacheRead + tokens.cacheWrite;
  return contextTokens > 0 ? [...entries, { kind: 'usage', tokens, contextTokens }] : entries;
}

function imagesIn(blocks: Block[]): Entry[] {
  return blocks.flatMap(({ type, source, content }): Entry[] => {
    if (type === 'tool_result') return imagesIn(blocksIn(content));
    return type === 'image' && source?.data
      ? [{ kind: 'image', mediaType: source.media_type ?? '', base64: source.data }]
      : [];
  });
}
