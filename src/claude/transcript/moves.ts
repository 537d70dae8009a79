import { readLines } from '../../system/fs/lines.ts';
import { statIfExists } from '../../system/fs/stamp.ts';
import { listTranscripts } from './files.ts';
import { parseRecord } from './records.ts';

/** A move is noted near the end of the old transcript, which was written to a moment ago. */
const LATEST_FILES = 20;
const TAIL_BYTES = 64 * 1024;

/** The session that was moved to the background as `sessionId`. The new one's own hooks and records do not say. */
export async function findMovedFrom(sessionId: string): Promise<string | undefined> {
  for (const { sessionId: candidate, path } of (await listTranscripts()).slice(0, LATEST_FILES)) {
    const size = statIfExists(path)?.size ?? 0;
    for await (const { bytes } of size > 0 ? readLines(path, { start: Math.max(0, size - TAIL_BYTES) }) : []) {
      if (bytes.includes(sessionId) && parseRecord(bytes)?.continuedInSessionId === sessionId) return candidate;
    }
  }
  return undefined;
}
