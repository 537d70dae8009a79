import { abridge } from './abridge.ts';
import { joinFiles, meaningOf } from './join.ts';
import { isMessage, parseRecord } from './records.ts';

/**
 * How many messages of the `earlier` files are missing from the `present` ones, or differ there. `isOneOpenReply`
 * says that they are the rows of one unfinished reply, which Claude Code itself removes when a stream fails.
 */
export async function findLoss(
  earlier: string[],
  present: string[],
): Promise<{ messages: number; isOneOpenReply: boolean }> {
  const kept = new Set<string>();
  for (const path of present) for await (const line of joinFiles([path])) kept.add(meaningOf(line));
  let messages = 0;
  let isFollowed = false;
  const replies = new Set<string | undefined>();
  for await (const line of joinFiles(earlier)) {
    const record = parseRecord(abridge(line));
    if (!isMessage(record)) continue;
    const isKept = kept.has(meaningOf(line));
    isFollowed ||= isKept && messages > 0;
    if (isKept) continue;
    messages++;
    replies.add(record?.type === 'assistant' && !record.message?.stop_reason ? record.message?.id : undefined);
  }
  return { messages, isOneOpenReply: !isFollowed && replies.size === 1 && !replies.has(undefined) };
}
