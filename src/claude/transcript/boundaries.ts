import { NEWLINE } from '../../system/fs/lines.ts';
import { abridge } from './abridge.ts';
import { BOUNDARY, isBoundary, parseRecord } from './records.ts';

/** Where the lines that mark a compaction start in `lines`. Parses only the few that could. */
export function findBoundaries(lines: Buffer): { offset: number; at: string }[] {
  const starts: { offset: number; at: string }[] = [];
  for (let at = lines.indexOf(BOUNDARY); at !== -1; ) {
    const start = lines.lastIndexOf(NEWLINE, at) + 1;
    const end = lines.indexOf(NEWLINE, at);
    if (end === -1) break;
    const record = parseRecord(lines.subarray(start, end));
    if (isBoundary(record)) starts.push({ offset: start, at: record?.timestamp ?? '' });
    at = lines.indexOf(BOUNDARY, end);
  }
  return starts;
}

/** Whether the model did anything in this line. The /compact command's own rows are user messages, and do not count. */
export function showsProgress(line: Buffer): boolean {
  const record = parseRecord(abridge(line));
  return !record || isBoundary(record) || record.type === 'assistant' || record.toolUseResult !== undefined;
}
