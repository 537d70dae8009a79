import { existsSync } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import pLimit from 'p-limit';
import { findBoundaries } from '../claude/transcript/boundaries.ts';
import { findTranscript } from '../claude/transcript/files.ts';
import { findLoss } from '../claude/transcript/loss.ts';
import type { SideFile } from '../claude/transcript/side-files.ts';
import { updateManifest } from '../store/manifest.ts';
import { lockDir, type SessionFolder } from '../store/session-folder.ts';
import {
  currentLineage,
  type Generation,
  indexPath,
  pathsOf,
  type Snapshot,
  type TranscriptIndex,
  writeIndex,
} from '../store/transcript-index.ts';
import { ifExists } from '../system/errors.ts';
import { writeLines } from '../system/fs/durable.ts';
import { hashRange } from '../system/fs/file-hash.ts';
import { withLock } from '../system/fs/lock.ts';
import { endOfWholeLines, readChunks } from '../system/fs/ranges.ts';
import { statIfExists } from '../system/fs/stamp.ts';
import { Copy, type FollowOptions } from './copy.ts';
import { readOrRebuildIndex } from './rebuild-index.ts';
import { type Scan, SideCopies } from './side-copies.ts';
import { addSnapshot, markMissedCompaction } from './snapshots.ts';

/** New bytes are written at once, so they survive `kill -9`. A power cut can lose those of this last interval. */
const SYNC_EVERY_MS = 5000;

export type Damage = { kind: Generation['cause']; lostMessages?: number };

export type MirrorOptions = {
  folder: SessionFolder;
  /** The mirror updates `transcriptPath` when the file moves. */
  source: { transcriptPath: string };
  extraSideFiles?: SideFile[];
  /** The session's other files in Claude Code's folder, such as plans, that the transcript has named so far. */
  owns?(): string[] | undefined;
  /** Skips the side files that have not been touched since an earlier run copied them. */
  trustsStamps?: boolean;
  onDamage?(damage: Damage): void;
};

/** Copies one session's transcript and side files as they grow. Any number of processes may mirror one session. */
export class Mirror {
  private readonly oneAtATime = pLimit(1);
  private main: Copy;
  private side: SideCopies;
  private index: TranscriptIndex = { generations: [], snapshots: [], side: {} };
  private indexStamp: string | undefined;
  /** Kept open, so that what was written just before a deletion can still be read. */
  private original: FileHandle | undefined;
  private unsyncedSince: number | undefined;
  private mustCommit = false;

  constructor(private readonly options: MirrorOptions) {
    this.main = this.newMainCopy();
    this.side = new SideCopies(options, () => this.index);
  }

  /**
   * Copies what has changed, and resolves to true if it synced new bytes to disk. Unless `everywhere` is set, it checks
   * only some of the older side files.
   */
  poll({ everywhere = false } = {}): Promise<boolean> {
    return this.oneAtATime(async () => {
      const isSyncDue = this.unsyncedSince !== undefined && Date.now() - this.unsyncedSince >= SYNC_EVERY_MS;
      const isBusy = !this.main.hasSeen(statIfExists(this.options.source.transcriptPath));
      const isCurrent = !isBusy && this.stampIndex() === this.indexStamp && !isSyncDue && !this.main.needsScrub;
      if (isCurrent && !this.side.findChanges({ everywhere })) return false;
      return this.update({ scrub: true }, isCurrent ? undefined : { everywhere, isBusy }, async () => {
        this.mustCommit ||= isSyncDue;
        return this.mustCommit;
      });
    });
  }

  /** Copies and syncs everything. A half-written last line is saved in a fragment file of its own. */
  save(options: { cause?: Generation['cause']; snapshot?: string } = {}): Promise<Snapshot | undefined> {
    // A resume should not wait for a look at thousands of side files, which the next polls get through in seconds.
    const scan = options.snapshot === 'pre-resume' ? { isBusy: true } : { everywhere: true };
    return this.oneAtATime(() =>
      this.update(options.cause ? { cause: options.cause } : {}, scan, async () => {
        await this.keepFragment();
        await this.main.sync(this.index.generations);
        const current = this.index.generations.at(-1);
        this.mustCommit ||= current !== undefined || Object.keys(this.index.side).length > 0;
        return current && options.snapshot ? addSnapshot(this.index, options.snapshot, current) : undefined;
      }),
    );
  }

  close(): Promise<void> {
    return this.oneAtATime(() => this.closeOriginal());
  }

  /** `scan` says how to search for changed side files. It is undefined if the caller has just searched. */
  private async update<T>(options: FollowOptions, scan: Scan | undefined, finish: () => Promise<T>): Promise<T> {
    const { folder } = this.options;
    // This also refuses a folder of a newer format.
    if (this.indexStamp === undefined || !existsSync(folder.manifest)) await updateManifest(folder);
    return withLock(lockDir(folder, 'transcript'), async () => {
      await this.loadIndex();
      await this.followMain(options);
      if (scan) this.side.findChanges(scan);
      const { hasCopied, mustCommit } = await this.side.follow();
      if (hasCopied) this.unsyncedSince ??= Date.now();
      this.mustCommit ||= mustCommit;
      const result = await finish();
      if (this.mustCommit) await this.commit();
      return result;
    });
  }

  private async loadIndex(): Promise<void> {
    const stamp = this.stampIndex();
    if (stamp !== undefined && stamp === this.indexStamp) return;
    this.index = await readOrRebuildIndex(this.options.folder);
    this.indexStamp = stamp;
    if (stamp !== undefined) return;
    // Without a stored index we know nothing about the copies, so every file is compared again.
    this.mustCommit = true;
    this.main = this.newMainCopy();
    this.side = new SideCopies(this.options, () => this.index);
    this.side.findChanges({ everywhere: true });
  }

  private async followMain(options: FollowOptions): Promise<void> {
    const { source, folder, onDamage } = this.options;
    const wasThere = !this.main.hasSeen(undefined);
    if (this.original && (await this.original.stat()).ino !== statIfExists(source.transcriptPath)?.ino) {
      await this.followOriginal(this.original, {});
      this.main.noteMissing();
      await this.closeOriginal();
    }
    this.original ??= await ifExists(open(source.transcriptPath, 'r'));
    const moved = this.original ? undefined : await findTranscript(folder.sessionId);
    if (moved && existsSync(moved.path)) {
      source.transcriptPath = moved.path;
      this.original = await ifExists(open(moved.path, 'r'));
    }
    if (this.original) return this.followOriginal(this.original, options);
    this.main.noteMissing();
    if (wasThere && this.index.generations.length > 0) onDamage?.({ kind: 'deleted' });
  }

  private async followOriginal(original: FileHandle, options: FollowOptions): Promise<void> {
    const { source, onDamage } = this.options;
    const { index } = this;
    const marks: FollowOptions['marks'] = {
      find: findBoundaries,
      reach: async (saved, at) => {
        if (await markMissedCompaction(index, saved, at)) this.mustCommit = true;
      },
    };
    const known = index.generations.length;
    const lengthBefore = this.main.length;
    const outcome = await this.main.follow(original, index.generations, { ...options, marks });
    index.project = basename(dirname(source.transcriptPath));
    if (this.main.length !== lengthBefore) this.unsyncedSince ??= Date.now();
    if (outcome === 'emptied') onDamage?.({ kind: 'emptied' });
    const latest = index.generations.at(-1);
    // A restore may only append to a truncated generation. That generation then lacks no messages any more.
    if (options.cause && latest) latest.lostMessages = undefined;
    if (outcome !== 'began' || !latest) return;
    this.mustCommit = true;
    if (known > 0 && !options.cause) await this.assessLoss(latest, options.scrub === true);
  }

  private async assessLoss(begun: Generation, isLive: boolean): Promise<void> {
    const { index } = this;
    const dir = this.options.folder.transcript;
    // The original is searched too, because the copy omits a last line that an editor saved without its newline.
    const { messages, isOneOpenReply } = await findLoss(pathsOf(dir, currentLineage(index.generations.slice(0, -1))), [
      join(dir, begun.file),
      this.options.source.transcriptPath,
    ]);
    const previous = index.generations.at(-2);
    if (messages === 0 || !previous) return;
    addSnapshot(index, 'pre-damage', previous);
    if (isLive && isOneOpenReply) begun.cause = 'withdrawn';
    else begun.lostMessages = messages;
    if (begun.lostMessages) this.options.onDamage?.({ kind: begun.cause, lostMessages: messages });
  }

  private async keepFragment(): Promise<void> {
    if (!this.original) return;
    const { original } = this;
    const { size } = await original.stat();
    const start = await endOfWholeLines(original, 0, size);
    if (start === size) return;
    const hash = await hashRange(original, start, size);
    const path = join(this.options.folder.transcript, `fragment-${start}-${hash.digest('hex').slice(0, 8)}.txt`);
    if (!existsSync(path)) await writeLines(path, readChunks(original, start, size));
  }

  /** Syncs the data before the index, so that the index never names bytes that a power cut could lose. */
  private async commit(): Promise<void> {
    const { index } = this;
    await this.main.sync(index.generations);
    await this.side.sync();
    if (index.generations.length > 0 || Object.keys(index.side).length > 0) {
      index.savedAt = new Date().toISOString();
      await writeIndex(this.options.folder, index);
    }
    this.indexStamp = this.stampIndex();
    this.unsyncedSince = undefined;
    this.mustCommit = false;
  }

  private async closeOriginal(): Promise<void> {
    await this.original?.close();
    this.original = undefined;
  }

  /** This leaves out the time of change, which a link from the second home sets too. */
  private stampIndex(): string | undefined {
    const stats = statIfExists(indexPath(this.options.folder));
    return stats && `${stats.ino}:${stats.size}:${stats.mtimeMs}`;
  }

  private newMainCopy(): Copy {
    return new Copy({
      dir: this.options.folder.transcript,
      fileName: (number) => `main-${number}.jsonl`,
      inWholeLines: true,
    });
  }
}
