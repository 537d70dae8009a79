import { isTurnedOn } from '../cli/environment.ts';
import { abridge } from './abridge.ts';
import { joinFiles, meaningOf } from './join.ts';
import { isBoundary, isMessage, parseRecord } from './records.ts';

/**
 * How many messages of the `earlier` files are missing from the `present` ones, or differ there. `isOneOpenReply`
 * says that they are the rows of one unfinished reply, which Claude Code itself removes when a stream fails. What it
 * removes before a compaction because the user asked for small transcripts does not count.
 */
export async function findLoss(
  earlier: string[],
  present: string[],
): Promise<{ messages: number; isOneOpenReply: boolean }> {
  const kept = new Set<string>();
  for (const path of present) for await (const line of joinFiles([path])) kept.add(meaningOf(line));
  const isTrimming = isTurnedOn(process.env.CLAUDE_CODE_TRANSCRIPT_LOCAL_GC);
  let messages = 0;
  let isFollowed = false;
  const replies = new Set<string | undefined>();
  for await (const line of joinFiles(earlier)) {
    const record = parseRecord(abridge(line));
    if (isTrimming && isBoundary(record) && kept.has(meaningOf(line))) messages = 0;
    if (!isMessage(record)) continue;
    const isKept = kept.has(meaningOf(line));
    isFollowed ||= isKept && messages > 0;
    if (isKept) continue;
    messages++;
    replies.add(record?.type === 'assistant' && !record.message?.stop_reason ? record.message?.id : undefined);
  }
  return { messages, isOneOpenReply: !isFollowed && replies.size === 1 && !replies.has(undefined) };
}
