import { createHash, type Hash, hash } from 'node:crypto';
import { type FileHandle, open, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { SessionFolder } from '../store/session-folder.ts';
import { allGenerations, readIndex } from '../store/transcript-index.ts';
import { ifExists } from '../system/errors.ts';
import { hashRange } from '../system/fs/file-hash.ts';
import { NEWLINE } from '../system/fs/lines.ts';
import { endOfWholeLines, readRange } from '../system/fs/ranges.ts';
import { generationOf, INDEX, isList, type LocalFile, listContents, MANIFEST } from './contents.ts';
import { findEdits } from './edits.ts';
import type { LedgerEntry } from './ledger.ts';
import { type Change, SEGMENT_BYTES } from './segment.ts';

/** A change, and what the ledger says of its file afterwards. A file that was only touched has no change. */
export type Finding = { path: string; entry: LedgerEntry; change?: Change };

type Sent = ReadonlyMap<string, LedgerEntry>;

/** Finds what a session's folder has that the replica lacks. */
export class ChangeFinder {
  /** The running hashes of the transcripts, so that a push reads only their new bytes. */
  private readonly hashes = new Map<string, { file: string; sha256: string; hash: Hash }>();

  constructor(private readonly folder: SessionFolder) {}

  /**
   * The order keeps the folder usable wherever the segments break off. The manifest makes it a session, the
   * transcript matters most, a file is older than the record that names it, and the index names the rest.
   */
  async *find(sent: Sent): AsyncGenerator<Finding> {
    const lists = listContents(this.folder.path).filter(({ path }) => isList(path));
    // The index is read before the files are measured, so that it names no byte that is not sent.
    const [manifest, index] = await Promise.all(
      [MANIFEST, INDEX].map((name) =>
        this.inList(
          lists.find(({ path }) => path === name),
          sent.get(name),
        ),
      ),
    );
    const rank = ({ path }: LocalFile): number => generationOf(path) ?? Number.MAX_SAFE_INTEGER;
    const changed = listContents(this.folder.path)
      .filter(({ path, stamp }) => !isList(path) && stamp !== sent.get(path)?.stamp)
      .sort((a, b) => rank(a) - rank(b) || a.stats.mtimeMs - b.stats.mtimeMs);
    if (manifest) yield manifest;
    for (const local of changed) {
      const file = await ifExists(open(join(this.folder.path, local.path), 'r'));
      try {
        if (file) yield* this.inFile(file, local, sent.get(local.path));
      } finally {
        await file?.close();
      }
    }
    if (index) yield index;
  }

  /** The copies that the user dropped with `backup --accept`. Any other file that is gone here stays in the replica. */
  async findDropped(sent: Sent): Promise<string[]> {
    const present = new Set(listContents(this.folder.path).map(({ path }) => path));
    const gone = [...sent.keys()].filter(
      (path) => /^transcript\/(main-|side\/|fragment-)/.test(path) && !present.has(path),
    );
    if (gone.length === 0 || !present.has(INDEX)) return [];
    const listed = new Set(allGenerations(await readIndex(this.folder)).map(({ file }) => `transcript/${file}`));
    return gone.filter((path) => !listed.has(path));
  }

  private async inList(local: LocalFile | undefined, sent: LedgerEntry | undefined): Promise<Finding | undefined> {
    if (!local || local.stamp === sent?.stamp) return undefined;
    const { path, stamp } = local;
    const text = await readFile(join(this.folder.path, path), 'utf8');
    const entry = { size: Buffer.byteLength(text), sha256: hash('sha256', text), stamp, text };
    if (entry.sha256 === sent?.sha256) return { path, entry };
    const edits = sent?.text === undefined ? undefined : findEdits(sent.text, text);
    return {
      path,
      entry,
      change: { path, at: 0, sha256: entry.sha256, ...(edits ? { edits } : { bytes: Buffer.from(text) }) },
    };
  }

  private async *inFile(file: FileHandle, local: LocalFile, sent: LedgerEntry | undefined): AsyncGenerator<Finding> {
    const { path, stamp } = local;
    const stats = await file.stat();
    // After a crash the mirror writes a torn last line again, so that line is not final.
    const isTranscript = generationOf(path) !== undefined;
    const end = isTranscript ? await endOfWholeLines(file, 0, stats.size) : stats.size;
    const identity = `${stats.ino}:${stats.birthtimeMs}`;
    const continued = sent && sent.size <= end ? await this.hashOfSent(file, path, identity, sent) : undefined;
    if (sent && continued && sent.size === end) return yield { path, entry: { ...sent, stamp } };
    const running = continued ?? createHash('sha256');
    let at = sent && continued ? sent.size : 0;
    for (let isLast = false; !isLast; ) {
      const most = await readRange(file, at, Math.min(at + SEGMENT_BYTES, end));
      const bytes = most.subarray(0, (isTranscript && most.lastIndexOf(NEWLINE) + 1) || most.length);
      const sha256 = running.update(bytes).copy().digest('hex');
      isLast = bytes.length === 0 || at + bytes.length === end;
      if (path.endsWith('.jsonl')) this.hashes.set(path, { file: identity, sha256, hash: running.copy() });
      const entry = { size: at + bytes.length, sha256, stamp: isLast ? stamp : undefined };
      yield { path, entry, change: { path, at, bytes, sha256 } };
      at = entry.size;
    }
  }

  /** Undefined if the file no longer starts with what was sent. */
  private async hashOfSent(
    file: FileHandle,
    path: string,
    identity: string,
    sent: LedgerEntry,
  ): Promise<Hash | undefined> {
    const known = this.hashes.get(path);
    if (known?.file === identity && known.sha256 === sent.sha256) return known.hash.copy();
    const running = await hashRange(file, 0, sent.size);
    return running.copy().digest('hex') === sent.sha256 ? running : undefined;
  }
}
