import { isObject } from '../../system/fs/json-file.ts';
import { shorten } from '../../system/text/plain.ts';
import { textOf } from './records.ts';

type Json = Record<string, unknown>;

export type Image = { base64: string; mediaType: string };

/** Replaces each image, in the message and in the second copy that a tool's result keeps, by the text from `note`. */
export function replaceImages(value: unknown, note: (image: Image) => string): unknown {
  if (Array.isArray(value)) return value.map((item) => replaceImages(item, note));
  if (!isObject(value)) return value;
  const { type, source, file } = value;
  if (type === 'image' && isObject(source) && typeof source.data === 'string') {
    return { type: 'text', text: note({ base64: source.data, mediaType: String(source.media_type) }) };
  }
  if (type === 'image' && isObject(file) && typeof file.base64 === 'string') {
    const content = note({ base64: file.base64, mediaType: String(file.type) });
    return { type: 'text', file: { filePath: '', content, numLines: 1, startLine: 1, totalLines: 1 } };
  }
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, replaceImages(item, note)]));
}

/**
 * Turns the tool calls and results with these ids into plain text, which needs no partner. Doing it in place keeps
 * their content and every parent link.
 */
export function unpairTools(record: Json, ids: Set<string>): Json {
  const { message, toolUseResult, ...rest } = record;
  if (!isObject(message) || !Array.isArray(message.content)) return record;
  const content = message.content.map((block: Json) => {
    if (block.type === 'tool_use' && ids.has(String(block.id))) {
      return {
        type: 'text',
        text: `[A call of ${block.name} whose result was lost: ${shorten(JSON.stringify(block.input ?? {}), 10_000)}]`,
      };
    }
    const isOrphan = block.type === 'tool_result' && ids.has(String(block.tool_use_id));
    return isOrphan
      ? { type: 'text', text: `[The result of a tool call that was lost]\n${textOf(block.content)}` }
      : block;
  });
  const keepsResult = content.some((block) => block.type === 'tool_result');
  return { ...rest, message: { ...message, content }, ...(keepsResult ? { toolUseResult } : {}) };
}
