import { randomUUID } from 'node:crypto';
import { abridge } from './abridge.ts';
import type { TranscriptRecord } from './records.ts';
import { BOUNDARY, isChained, parseRecord } from './records.ts';

/** `lines`, and then a compaction whose summary is `text`. What came before stays in the file, out of the context. */
export async function* withCompaction(lines: AsyncIterable<Buffer>, text: string): AsyncGenerator<Buffer> {
  let last: TranscriptRecord | undefined;
  for await (const line of lines) {
    const record = parseRecord(abridge(line));
    if (isChained(record)) last = record;
    yield line;
  }
  const { uuid: logicalParentUuid, sessionId, cwd, version, entrypoint } = last ?? {};
  const shared = {
    isSidechain: false,
    userType: 'external',
    sessionId,
    cwd,
    version,
    entrypoint,
    timestamp: new Date().toISOString(),
  };
  const boundary = {
    parentUuid: null,
    logicalParentUuid,
    ...shared,
    uuid: randomUUID(),
    type: 'system',
    subtype: BOUNDARY,
    content: 'Compacted by claude-safe',
    level: 'info',
    compactMetadata: { trigger: 'manual', preTokens: 0 },
  };
  const summary = {
    parentUuid: boundary.uuid,
    ...shared,
    uuid: randomUUID(),
    type: 'user',
    isCompactSummary: true,
    message: { role: 'user', content: text },
  };
  for (const record of [boundary, summary]) yield Buffer.from(`${JSON.stringify(record)}\n`);
}
