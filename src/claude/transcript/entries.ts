import type { Words } from '../../system/text/cut.ts';
import { isSessionId } from '../session-id.ts';
import type { ApiError } from './api-errors.ts';
import { readApiError } from './api-errors.ts';
import type { Block } from './records.ts';
import { blocksIn, blocksOf, isBoundary, type TranscriptRecord, textOf } from './records.ts';
import type { Cue } from './request-verdicts.ts';
import { type Hunk, patchIn } from './tool-calls.ts';
import { readToolCall, readToolResult, type ToolFact } from './tool-facts.ts';
import { readPrompt, readQueueOperation, readRemarks, readTyped } from './user-words.ts';

export type Tokens = { input: number; output: number; cacheRead: number; cacheWrite: number };

/** What a transcript record says, in our own terms. */
export type Entry =
  | ({ kind: 'request' } & Words)
  /** A request only if later records say so: a prompt in the queue, or a command that Claude Code runs by itself. */
  | ({ kind: 'possible-request'; via: 'queue' | 'queued-command' | 'command' } & Words)
  /** A message that was typed during a turn and is still in the queue, or was when Claude Code died. */
  | ({ kind: 'undelivered' } & Words)
  /** A `!` command, or a slash command that is no request, as it was typed. */
  | ({ kind: 'user-command' } & Words)
  | { kind: 'command-output'; text: string }
  /** What Claude Code told the user, and not the model. */
  | { kind: 'notice'; text: string }
  /** A part of a record that we have no better name for. */
  | { kind: 'other'; label: string; text: string }
  | { kind: 'cue'; cue: Cue }
  /** What the user said in a dialog. For a `plan`, the path of the one that they approved. */
  | ({ kind: 'remark'; how: 'answer' | 'feedback' | 'plan' } & Words)
  | { kind: 'own-prompt'; text: string }
  | { kind: 'interruption' }
  /** A Stop hook has told the agent to go on. Newer versions overrule one that keeps doing so, and the turn is then over. */
  | { kind: 'sent-back'; text: string }
  | { kind: 'turn-over' }
  /** A hook of the user's has refused a prompt, so it starts no turn. */
  | { kind: 'prompt-blocked' }
  | { kind: 'thinking'; text: string }
  | { kind: 'image'; mediaType: string; base64: string }
  | ({ kind: 'reply' } & Words)
  /** One reply spans several records, which repeat its usage; `Step.replyId` tells them apart. */
  | { kind: 'usage'; tokens: Tokens; contextTokens: number }
  | ApiError
  | { kind: 'tool-call'; toolUseId: string; tool: string; input: unknown }
  | { kind: 'tool-result'; toolUseId: string; text: string; isError: boolean; patch?: Hunk[] }
  | { kind: 'task-notice'; text: string }
  /** From another agent of the team. One that `endsTurn` has its last words, if any. */
  | { kind: 'team-message'; from: string; text: string; endsTurn: boolean }
  | { kind: 'boundary'; trigger?: string; tokensBefore?: number }
  /** Claude Code tried a failed request again. Not every version records that. */
  | { kind: 'retry' }
  | { kind: 'moved'; sessionId: string }
  | { kind: 'compaction-error'; error: string }
  | { kind: 'attachment'; hookContext: string }
  /** Old versions take the API's error for the summary; `error` is set for those. */
  | { kind: 'summary'; text: string; error: string | undefined }
  | { kind: 'title'; text: string; byUser: boolean }
  | ToolFact;

/** A real summary runs over many lines. An error is one line between Claude Code's introduction and its closing words. */
const ONE_LINE_SUMMARY =
  /^(?:[^\n]*\n+)?([^\n]+)(?:\n+(?:If you need|Please continue|Continue the|Recent messages)|\s*$)/;
const ERROR_WORDS = /API Error|too (large|long|low)|exceeds|\blimit\b|\/login|API key|timed out|PDF/;

export function entriesOf(record: TranscriptRecord): Entry[] {
  switch (record.type) {
    case 'user':
      return [...readUser(record), ...imagesIn(blocksOf(record))];
    case 'assistant':
      return readAssistant(record);
    case 'attachment':
      return readAttachment(record.attachment);
    case 'queue-operation':
      return readQueueOperation(record);
    case 'continued-in':
      return isSessionId(record.continuedInSessionId ?? '')
        ? [{ kind: 'moved', sessionId: record.continuedInSessionId ?? '' }]
        : [];
    case 'system':
      if (record.subtype === 'api_error') return [{ kind: 'retry' }];
      if (textOf(record.content).startsWith('UserPromptSubmit operation blocked')) return [{ kind: 'prompt-blocked' }];
      if (record.subtype === 'turn_duration') return [{ kind: 'turn-over' }];
      return isBoundary(record)
        ? [
            {
              kind: 'boundary',
              trigger: record.compactMetadata?.trigger,
              tokensBefore: record.compactMetadata?.preTokens,
            },
          ]
        : readLocalCommand(textOf(record.content));
    default: {
      const title = record.customTitle ?? record.aiTitle ?? record.summary;
      return title ? [{ kind: 'title', text: title, byUser: record.customTitle !== undefined }] : [];
    }
  }
}

function readAttachment(attachment: TranscriptRecord['attachment']): Entry[] {
  if (attachment?.type === 'queued_command')
    return [
      ...readTyped(attachment, attachment.prompt),
      ...imagesIn(blocksIn(attachment.prompt)),
      { kind: 'cue', cue: 'delivered' },
    ];
  const isContext = attachment?.type === 'hook_additional_context';
  return [
    {
      kind: 'attachment',
      hookContext: isContext
        ? [attachment.content]
            .flat()
            .filter((part) => typeof part === 'string')
            .join('\n')
        : '',
    },
  ];
}

function readUser(record: TranscriptRecord): Entry[] {
  const results = blocksOf(record).filter((block) => block.type === 'tool_result');
  if (results.length > 0) {
    const entries = results.flatMap(({ tool_use_id: toolUseId = '', content, is_error: isError = false }): Entry[] => [
      { kind: 'tool-result', toolUseId, text: textOf(content), isError, patch: patchIn(record.toolUseResult) },
      ...(isError ? [] : readToolResult(toolUseId, record.toolUseResult)),
    ]);
    return [...entries, ...readRemarks(record)];
  }
  const text = textOf(record.message?.content);
  if (record.isCompactSummary) return [{ kind: 'summary', text, error: errorIn(text) }];
  if (record.isMeta && text.startsWith('Stop hook feedback:')) return [{ kind: 'sent-back', text }];
  if (text.startsWith('<local-command-stderr>')) return readLocalCommand(text);
  if (text.startsWith('<local-command-caveat>')) return [{ kind: 'cue', cue: 'local-follows' }];
  if (text.startsWith('<local-command-stdout>') && record.turnOrigin)
    return [{ kind: 'cue', cue: 'command-starts-turn' }, ...readLocalCommand(text)];
  return readTyped(record, record.message?.content);
}

/** A command that Claude Code ran by itself, or what it printed. */
function readLocalCommand(text: string): Entry[] {
  const error = /^<local-command-stderr>(.*compact.*)<\/local-command-stderr>/is.exec(text)?.[1];
  if (error) return [{ kind: 'compaction-error', error }];
  return readPrompt(text).flatMap((entry): Entry[] => {
    if (entry.kind === 'possible-request') return [{ kind: 'user-command', text: entry.text }];
    return entry.kind === 'command-output' ? [entry] : [];
  });
}

function errorIn(summary: string): string | undefined {
  const line = ONE_LINE_SUMMARY.exec(summary)?.[1];
  return line && ERROR_WORDS.test(line) ? line : undefined;
}

function readAssistant(record: TranscriptRecord): Entry[] {
  const entries = blocksOf(record).flatMap(({ type, text, thinking, id = '', name = '', input }): Entry[] => {
    // Claude Code answers itself to close a turn that was cut off.
    if (record.message?.model === '<synthetic>' && !record.isApiErrorMessage) return [];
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
