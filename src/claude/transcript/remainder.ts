// Accounts for what `entriesOf` did not pick out of a record: each part is either covered by a named rule, or shown.

import { isObject } from '../../system/fs/json-file.ts';
import { describeFields } from '../../system/text/fields.ts';
import type { Entry } from './entries.ts';
import type { IgnoreRule } from './ignore-rules.ts';
import { ignoreRuleFor } from './ignore-rules.ts';
import type { TranscriptRecord } from './records.ts';
import { isMessage, textOf } from './records.ts';
import { withoutWhatWasRead } from './user-words.ts';

type Fields = Record<string, unknown>;

/** A part to show, or the rule by which it is not shown. */
export type Remainder = Entry | IgnoreRule;

/** What every record has, and says nothing about this one. */
const ENVELOPE = new Set(
  `type subtype uuid parentUuid logicalParentUuid isSidechain isMeta userType entrypoint cwd sessionId session_id version
   gitBranch slug timestamp agentId level`.split(/\s+/),
);

export function remainderOf(raw: Fields, record: TranscriptRecord, entries: Entry[]): Remainder[] {
  const attachment = isObject(raw.attachment) ? raw.attachment : undefined;
  if (isMessage(record)) return remainderOfContent(isObject(raw.message) ? raw.message.content : bodyOf(raw), entries);
  if (attachment?.type === 'queued_command') return remainderOfContent(attachment.prompt, entries);
  const kind = [record.type, record.subtype ?? record.attachment?.type ?? record.operation].filter(Boolean).join('/');
  const rule = ignoreRuleFor(kind) ?? ignoreRuleFor(record.type);
  if (rule) return [rule];
  if (kind === 'queue-operation/enqueue') return remainderOfContent(raw.content, entries, 'Queued by Claude Code');
  if (entries.some(showsItsRecord)) return [];
  if (kind === 'system/informational' || kind === 'system/away_summary' || kind === 'attachment/hook_system_message')
    return [{ kind: 'notice', text: describeFields((attachment ?? raw).content) }];
  if (kind === 'attachment/hook_success')
    return other(`Output of a ${describeFields(attachment?.hookEvent)} hook`, attachment?.content);
  return other(`Other: ${kind}`, bodyOf(attachment ?? raw));
}

/** Other entries only say that something happened, and leave the record's text to be shown. */
function showsItsRecord(entry: Entry): boolean {
  if (entry.kind === 'attachment') return entry.hookContext !== '';
  return 'text' in entry || entry.kind === 'boundary' || entry.kind === 'compaction-error';
}

function remainderOfContent(content: unknown, entries: Entry[], label = 'Added by Claude Code'): Remainder[] {
  const blocks: unknown[] = [content].flat();
  if (blocks.length === 0) return ['holds no text'];
  return blocks.flatMap((block): Remainder[] => {
    const text = isObject(block) && block.type === 'text' ? block.text : block;
    if (typeof text === 'string') return remainderOfText(text, entries, label);
    return isObject(block) ? remainderOfBlock(block, entries) : other('Other: content', block);
  });
}

function remainderOfText(text: string, entries: Entry[], label: string): Remainder[] {
  if (!text.trim()) return ['holds no text'];
  const left = withoutWhatWasRead(text, entries).trim();
  if (!left) return [];
  const tag = left === 'No response requested.' ? 'no-response' : /^<([\w-]+)>/.exec(left)?.[1];
  const rule = ignoreRuleFor(`block/${tag}`);
  return rule ? [rule] : other(label, left.replace(/<\/?system-reminder>\n?/g, ''));
}

function remainderOfBlock(block: Fields, entries: Entry[]): Remainder[] {
  const has = (kind: Entry['kind']): boolean => entries.some((entry) => entry.kind === kind);
  const type = describeFields(block.type) || 'content';
  const rule = ignoreRuleFor(`block/${type}`);
  if (rule) return [rule];
  if (type === 'thinking' && !block.thinking) return ['holds no text'];
  if ((type === 'thinking' && has('thinking')) || (type === 'tool_use' && has('tool-call'))) return [];
  if (type === 'image' && has('image') && isObject(block.source) && block.source.data) return [];
  if (type !== 'tool_result' || !has('tool-result')) return other(`Other: ${type}`, withoutFileData(bodyOf(block)));
  // The result's entry has its text. What is left are blocks of other types, such as a document.
  if (!Array.isArray(block.content)) return isObject(block.content) ? other('Other: result', block.content) : [];
  return block.content.flatMap((inner: unknown) =>
    textOf([inner]) ? [] : remainderOfContent([inner], entries, 'Other: result'),
  );
}

function other(label: string, value: unknown): Remainder[] {
  const text = describeFields(value).trim();
  const isBare = isObject(value) && Object.keys(value).length === 0;
  return text || isBare ? [{ kind: 'other', label, text }] : ['holds no text'];
}

function bodyOf(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([name]) => !ENVELOPE.has(name)));
}

/** Nobody can read a PDF as base64, and no scan for secrets can either. */
function withoutFileData(block: Fields): Fields {
  const { source } = block;
  if (!isObject(source) || source.type !== 'base64') return block;
  return { ...block, source: { ...source, data: '[left out: the transcript has the file]' } };
}
