import { parseJson } from '../../system/fs/json-file.ts';
import { limitNesting } from '../../system/nesting.ts';
import type { Block, TranscriptRecord } from './record-fields.ts';
import { contentIn, recordIn } from './record-fields.ts';

export type { Block, TranscriptRecord };

export const BOUNDARY = 'compact_boundary';

/** An editor may have put a BOM before the first line, and `trim` takes that for white space. */
export function parseLine(line: Buffer | string): unknown {
  return limitNesting(parseJson(line.toString().trim()));
}

/** Undefined for a line that is not a record, such as a torn one. */
export function parseRecord(line: Buffer | string): TranscriptRecord | undefined {
  return recordIn(parseLine(line));
}

export function blocksOf(record: TranscriptRecord): Block[] {
  const content = record.message?.content ?? [];
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

export function blocksIn(content: unknown): Block[] {
  const parsed = contentIn(content) ?? [];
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
