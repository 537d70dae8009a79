import { hash } from 'node:crypto';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import * as z from 'zod/mini';
import { abridge } from '../claude/transcript/abridge.ts';
import { type Entry, entriesOf } from '../claude/transcript/entries.ts';
import { isRequestLog, parseRecord, type TranscriptRecord } from '../claude/transcript/records.ts';
import { readStored, writeStored } from '../store/format.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { hasCode, ifExists } from '../system/errors.ts';
import { makePrivateDir } from '../system/fs/durable.ts';
import { readLines } from '../system/fs/lines.ts';
import { endOfWholeLines, readRange, withFile } from '../system/fs/ranges.ts';
import { addToDigest, type Digest, digestSchema, emptyDigest } from './digest.ts';

/** The bytes before the offset whose hash tells that the file is still the one we were reading. */
const ANCHOR_BYTES = 512;

const stateSchema = z.object({
  offset: z.int(),
  anchor: z.string(),
  /** The latest timestamp read. After a rewrite, only later records are news. */
  readUntil: z.string(),
  digest: digestSchema,
});

type State = z.infer<typeof stateSchema>;
type Listener = (entries: Entry[], record: TranscriptRecord) => void;

/** Reads each line of a transcript once, across runs. It reads the original, so it goes on when the backup cannot. */
export class TranscriptReader {
  private readonly inTurn = pLimit(1);
  private savedOffset: number;

  private constructor(
    private readonly folder: SessionFolder,
    private readonly state: State,
  ) {
    this.savedOffset = state.offset;
  }

  static fresh(folder: SessionFolder): TranscriptReader {
    return new TranscriptReader(folder, {
      offset: 0,
      anchor: anchorOf(Buffer.alloc(0)),
      readUntil: '',
      digest: emptyDigest(),
    });
  }

  static async load(folder: SessionFolder): Promise<TranscriptReader> {
    try {
      const state = await readStored(digestPath(folder), stateSchema);
      if (state) return new TranscriptReader(folder, state);
    } catch (error) {
      // The digest is derived, so a damaged one is simply made again.
      if (!hasCode(error, 'DAMAGED_FILE')) throw error;
    }
    return TranscriptReader.fresh(folder);
  }

  get digest(): Digest {
    return this.state.digest;
  }

  get isSaved(): boolean {
    return this.state.offset === this.savedOffset;
  }

  read(path: string, listener?: Listener): Promise<void> {
    return this.inTurn(async () => {
      const { state } = this;
      await ifExists(
        withFile(open(path, 'r'), async (file) => {
          const anchorAt = async (offset: number): Promise<string> =>
            anchorOf(await readRange(file, Math.max(0, offset - ANCHOR_BYTES), offset));
          const isRewritten = (await anchorAt(state.offset)) !== state.anchor;
          const start = isRewritten ? 0 : state.offset;
          const end = await endOfWholeLines(file, start, (await file.stat()).size);
          if (end === state.offset && !isRewritten) return;
          const anchor = await anchorAt(end);
          await this.readRecords(path, { start, end }, isRewritten ? state.readUntil : undefined, listener);
          Object.assign(state, { offset: end, anchor });
        }),
      );
    });
  }

  save(): Promise<void> {
    return this.inTurn(async () => {
      if (this.isSaved) return;
      await makePrivateDir(this.folder.transcript);
      await writeStored(digestPath(this.folder), this.state);
      this.savedOffset = this.state.offset;
    });
  }

  private async readRecords(
    path: string,
    range: { start: number; end: number },
    after?: string,
    listener?: Listener,
  ): Promise<void> {
    const { state } = this;
    for await (const { bytes } of readLines(path, range)) {
      const record = isRequestLog(bytes) ? undefined : parseRecord(abridge(bytes));
      if (!record || record.isSidechain || (after && record.timestamp && record.timestamp <= after)) continue;
      if (record.timestamp && record.timestamp > state.readUntil) state.readUntil = record.timestamp;
      const entries = entriesOf(record);
      addToDigest(state.digest, record, entries);
      if (entries.length > 0) listener?.(entries, record);
    }
  }
}

function digestPath(folder: SessionFolder): string {
  return join(folder.transcript, 'digest.json');
}

function anchorOf(bytes: Buffer): string {
  return hash('sha256', bytes, 'hex');
}
