import type { Stats } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import type { Generation } from '../store/transcript-index.ts';
import { syncDir } from '../system/fs/durable.ts';
import { endOfWholeLines, haveSameRange, withFile } from '../system/fs/ranges.ts';
import { stampFrom } from '../system/fs/stamp.ts';
import { hashPrefixes, type Marks, SavedFile } from './saved-file.ts';

/** Whenever the original changes, this many bytes at each end of the copy are compared with it. */
const EDGE_BYTES = 16 * 1024;
/** The bytes in between are compared in the background, this many in each poll. That is the scrub. */
const SCRUB_BYTES = 4 * 1024 * 1024;

export type CopyOptions = { dir: string; fileName(generation: number): string; inWholeLines: boolean };
export type FollowOptions = { scrub?: boolean; cause?: Generation['cause']; marks?: Marks };
export type Outcome = 'followed' | 'began' | 'emptied';

/** Keeps the generations of one file in step with its original. The caller holds the lock and stores the index. */
export class Copy {
  private saved: SavedFile | undefined;
  /** How many saved bytes are known to match the original. */
  private matched = 0;
  /** Where the scrub goes on, and how many bytes it has left. After each change it reads the whole file once more. */
  private scrubAt = 0;
  private scrubLeft = 0;
  private seen: Stats | undefined;
  private loss: 'deleted' | 'emptied' | undefined;

  constructor(private readonly options: CopyOptions) {}

  hasSeen(stats: Stats | undefined): boolean {
    const { seen } = this;
    return stats?.ino === seen?.ino && stats?.size === seen?.size && stats?.ctimeMs === seen?.ctimeMs;
  }

  /** Records that the original, in this state, matches the copy, without comparing the two. */
  assumeSeen(stats: Stats): void {
    this.seen = stats;
  }

  /** The stamp of the original as it was last seen, if this generation holds all of it. */
  stampIfWhole({ bytes }: Generation): string | undefined {
    return this.seen?.size === bytes ? stampFrom(this.seen) : undefined;
  }

  /** The bytes in the current generation's file, synced or not. */
  get length(): number {
    return this.saved?.length ?? 0;
  }

  get needsScrub(): boolean {
    return this.seen !== undefined && this.scrubLeft > 0;
  }

  noteMissing(): void {
    this.seen = undefined;
    this.loss = 'deleted';
  }

  async follow(source: FileHandle, generations: Generation[], options: FollowOptions = {}): Promise<Outcome> {
    const stats = await source.stat();
    const current = generations.at(-1);
    const fault = current ? await this.extend(current, source, stats, options) : 'first';
    const outcome = fault
      ? await this.startGeneration(source, stats, generations, { cause: fault, ...options })
      : 'followed';
    if (outcome !== 'emptied') this.loss = undefined;
    this.seen = stats;
    return outcome;
  }

  /** Syncs the new bytes to disk and notes them in `generations`. */
  async sync(generations: Generation[]): Promise<void> {
    const current = generations.at(-1);
    const { saved } = this;
    if (!current || saved?.path !== join(this.options.dir, current.file) || saved.length <= current.bytes) return;
    await withFile(open(saved.path, 'r+'), (file) => file.datasync());
    if (current.bytes === 0) await syncDir(dirname(saved.path));
    Object.assign(current, { bytes: saved.length, sha256: saved.sha256() });
  }

  /** Appends the original's new bytes, or says how it differs from the saved ones. */
  private async extend(
    current: Generation,
    source: FileHandle,
    stats: Stats,
    options: FollowOptions,
  ): Promise<Generation['cause'] | undefined> {
    const saved = this.savedFileFor(current.file);
    return withFile(saved.open(), async (copy) => {
      if (!(await this.load(saved, copy, current, source))) return 'rewritten';
      if (stats.size < saved.length)
        return this.loss ?? ((await haveSameRange(source, copy, 0, stats.size)) ? 'truncated' : 'rewritten');
      if (!(await this.matches(source, copy, stats, saved.length, options.scrub))) return this.loss ?? 'rewritten';
      await saved.append(copy, source, await saved.usableEnd(source, stats.size), options.marks);
      this.matched = saved.length;
      return undefined;
    });
  }

  /**
   * Hashes our copy. A damaged one is rewritten from the original if that still has the saved bytes, else this is
   * false.
   */
  private async load(
    saved: SavedFile,
    copy: FileHandle,
    { bytes, sha256 }: Generation,
    source: FileHandle,
  ): Promise<boolean> {
    if ((await copy.stat()).size < saved.length) saved.reset();
    if (saved.length < bytes) {
      await saved.catchUp(copy, bytes);
      if (saved.sha256() !== sha256) {
        saved.reset();
        if ((await hashPrefixes(source, [bytes])).get(bytes) !== sha256) return false;
        await saved.append(copy, source, bytes);
        await copy.datasync();
      }
    }
    await saved.catchUp(copy);
    return true;
  }

  private async matches(
    source: FileHandle,
    copy: FileHandle,
    stats: Stats,
    length: number,
    scrub = false,
  ): Promise<boolean> {
    const same = (start: number, end: number): Promise<boolean> =>
      haveSameRange(source, copy, Math.max(0, start), Math.min(end, length));
    if (!this.hasSeen(stats)) {
      const hasOnlyGrown = stats.ino === this.seen?.ino && stats.size > this.seen.size && !this.loss;
      if (!hasOnlyGrown) this.matched = 0;
      this.scrubLeft = this.matched > 0 ? length : 0;
    }
    if (!(await same(0, EDGE_BYTES)) || !(await same(Math.min(this.matched, length) - EDGE_BYTES, length)))
      return false;
    if (!scrub || this.scrubLeft <= 0) return true;
    const start = this.scrubAt < length ? this.scrubAt : 0;
    this.scrubAt = Math.min(start + SCRUB_BYTES, length);
    this.scrubLeft -= this.scrubAt - start || this.scrubLeft;
    return same(start, this.scrubAt);
  }

  private async startGeneration(
    source: FileHandle,
    stats: Stats,
    generations: Generation[],
    options: FollowOptions,
  ): Promise<Outcome> {
    const end = this.options.inWholeLines ? await endOfWholeLines(source, 0, stats.size) : stats.size;
    if (end === 0) {
      if (generations.length === 0) return 'followed';
      this.loss ??= 'emptied';
      this.scrubLeft = 0;
      return 'emptied';
    }
    await this.sync(generations);
    for (let number = generations.length + 1; ; number++) {
      const file = this.options.fileName(number);
      if (generations.some((known) => known.file === file)) continue;
      const cause = generations.length === 0 ? 'first' : (options.cause ?? 'rewritten');
      const generation = { file, bytes: 0, sha256: EMPTY_HASH, startedAt: new Date().toISOString(), cause };
      // A crash may have left a file by this name that no index lists. If it differs, it stays as a generation.
      const differs = await this.extend(generation, source, stats, options);
      generations.push(generation);
      if (!differs) return 'began';
      await this.sync(generations);
    }
  }

  private savedFileFor(file: string): SavedFile {
    if (!this.saved || relative(this.options.dir, this.saved.path) !== file) {
      this.saved = new SavedFile(join(this.options.dir, file), this.options.inWholeLines);
      this.matched = 0;
      this.scrubLeft = 0;
    }
    return this.saved;
  }
}

const EMPTY_HASH = new SavedFile('', false).sha256();
