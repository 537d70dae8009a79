import { readSync } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { open } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import pLimit from 'p-limit';
import type { ConversationState } from '../claude/transcript/conversation.ts';
import { Conversation } from '../claude/transcript/conversation.ts';
import type { Digest } from '../claude/transcript/digest.ts';
import { findTranscript } from '../claude/transcript/files.ts';
import { joinAsTheyStand } from '../claude/transcript/join.ts';
import type { Place } from '../claude/transcript/notes.ts';
import type { Step } from '../claude/transcript/steps.ts';
import { readStep } from '../claude/transcript/steps.ts';
import { ifExists } from '../system/errors.ts';
import { type Cache, cacheFile } from '../system/fs/cache.ts';
import { readLines } from '../system/fs/lines.ts';
import { endOfWholeLines, readRange, withFile } from '../system/fs/ranges.ts';
import { statIfExists } from '../system/fs/stamp.ts';
import type { SessionFolder } from './session-folder.ts';
import { currentLineage, pathsOf, readMainIndex } from './transcript-index.ts';

/** The bytes before the offset whose checksum tells that the file is still the one we were reading. */
const TAIL_BYTES = 512;
const NOTHING_READ: Place = [0, 0, 0];

/** Raise it whenever a transcript would be read differently, so that no cache of another release is believed. */
export const READING = 5;

type Listener = (step: Step) => void;

/** Reads each line of a transcript once, across runs. It reads the original, so it goes on when the backup cannot. */
export class TranscriptReader {
  private readonly oneAtATime = pLimit(1);
  private savedTail: Place;

  private constructor(
    private readonly folder: SessionFolder,
    readonly conversation: Conversation,
    /** The last bytes read. */
    private tail: Place,
    /** Whether the backup must supply what the original has lost, since nothing was read before. */
    private needsBackup = false,
  ) {
    this.savedTail = tail;
  }

  /** A reader that ignores the backup and the cache, for a transcript that was just restored or accepted. */
  static fresh(folder: SessionFolder): TranscriptReader {
    return new TranscriptReader(folder, new Conversation(), NOTHING_READ);
  }

  static async load(folder: SessionFolder): Promise<TranscriptReader> {
    const cached = cacheOf(folder).read();
    return new TranscriptReader(folder, new Conversation(cached?.conversation), cached?.tail ?? NOTHING_READ, !cached);
  }

  /** A session's conversation as it stands, from outside its run. */
  static async upToDate(folder: SessionFolder): Promise<Conversation> {
    const reader = await TranscriptReader.load(folder);
    await reader.read((await findTranscript(folder.sessionId))?.path, { checksEdits: true });
    return reader.conversation;
  }

  /** With `checksEdits`, each line that a digest can quote is also compared with what was read from it. */
  read(
    path: string | undefined,
    { listener, checksEdits = false }: { listener?: Listener; checksEdits?: boolean } = {},
  ): Promise<void> {
    return this.oneAtATime(async () => {
      if (this.needsBackup) await this.readBackup(path);
      if (path)
        await ifExists(withFile(open(path, 'r'), (file) => this.readOriginal(path, file, checksEdits, listener)));
    });
  }

  save(): Promise<void> {
    return this.oneAtATime(() => {
      if (this.tail === this.savedTail) return;
      cacheOf(this.folder).write({ tail: this.tail, conversation: this.conversation.state });
      this.savedTail = this.tail;
    });
  }

  private async readBackup(path: string | undefined): Promise<void> {
    this.needsBackup = false;
    const lineage = currentLineage((await readMainIndex(this.folder)).generations);
    const size = (path && statIfExists(path)?.size) || 0;
    if (lineage.length <= 1 && size >= (lineage[0]?.bytes ?? 0)) return;
    for await (const line of joinAsTheyStand(pathsOf(this.folder.transcript, lineage))) {
      const step = readStep(line);
      if (step) this.conversation.add(step, line);
    }
  }

  private async readOriginal(path: string, file: FileHandle, checksEdits: boolean, listener?: Listener): Promise<void> {
    const { conversation } = this;
    const isRewritten = ![this.tail, ...(checksEdits ? conversation.places() : [])].every((place) =>
      isIntact(file, place),
    );
    const start = isRewritten ? 0 : this.tail[0] + this.tail[1];
    const { size } = await file.stat();
    const endOfLines = await endOfWholeLines(file, start, size);
    // A last record with no line end counts if it is whole. It is read again, and then known, once its line has ended.
    const end = size > endOfLines && (await readRange(file, size - 1, size)).toString() === '}' ? size : endOfLines;
    if (end === start && !isRewritten) return;
    if (isRewritten) conversation.forgetPlaces();
    const tail = await readRange(file, Math.max(0, endOfLines - TAIL_BYTES), endOfLines);
    let isFirst = start === 0;
    for await (const { bytes, offset } of readLines(path, { start, end })) {
      const step = readStep(bytes);
      if (!step) continue;
      // A first record with no parent continues the conversation that the file lost. Any later one is a rewind to the
      // start.
      const follows = step.follows ?? (isFirst ? [] : null);
      isFirst &&= !step.id;
      if (conversation.add({ ...step, follows }, bytes, offset)) listener?.(step);
    }
    this.tail = [endOfLines - tail.length, tail.length, crc32(tail)];
  }
}

function cacheOf(folder: SessionFolder): Cache<{ tail: Place; conversation: ConversationState }> {
  return cacheFile('conversation', READING, folder.transcript);
}

// Synchronous, since there may be thousands of short reads.
function isIntact(file: FileHandle, [offset, length, checksum]: Place): boolean {
  const bytes = Buffer.allocUnsafe(length);
  return readSync(file.fd, bytes, 0, length, offset) === length && crc32(bytes) === checksum;
}

/** What a session's live branch amounts to now, from outside its run. */
export async function digestOfSession(folder: SessionFolder, anchor?: string): Promise<Digest> {
  return (await TranscriptReader.upToDate(folder)).digest(anchor);
}
