import { existsSync, type Stats } from 'node:fs';
import { open } from 'node:fs/promises';
import type { SideFile } from '../claude/transcript/side-files.ts';
import {
  folderLeftByRemovalOf,
  listFilesElsewhere,
  listSideFiles,
  needsStats,
  placeOf,
} from '../claude/transcript/side-files.ts';
import type { TranscriptIndex } from '../store/transcript-index.ts';
import { ifExists } from '../system/errors.ts';
import { withFile } from '../system/fs/ranges.ts';
import { stampFrom, statIfExists } from '../system/fs/stamp.ts';
import { forEachFew } from '../system/parallel.ts';
import { Copy } from './copy.ts';
import type { MirrorOptions } from './mirror.ts';
import { SideWatch } from './side-watch.ts';

/** As many as Node has threads for files. Syncs that wait together share one commit of the file system's journal. */
const AT_ONCE = 4;

/** `everywhere` checks every side file. `isBusy` says that the main transcript has just changed. */
export type Scan = { everywhere?: boolean; isBusy?: boolean };

/** The part of a mirror that copies the side files: subagents' transcripts, large tool results, plans and so on. */
export class SideCopies {
  private readonly copies = new Map<string, Copy>();
  private readonly unsynced = new Set<string>();
  /** Changes that were found and are not copied yet, by name. */
  private readonly due = new Map<string, SideFile>();
  private readonly watch = new SideWatch(
    () => this.list(),
    (file, stats) => this.isCopied(file, stats),
  );

  constructor(
    private readonly options: Pick<MirrorOptions, 'folder' | 'source' | 'extraSideFiles' | 'owns' | 'trustsStamps'>,
    private readonly index: () => TranscriptIndex,
  ) {}

  /** True if there is something to copy. */
  findChanges({ everywhere, isBusy }: Scan): boolean {
    if (isBusy) this.watch.speedUp();
    const found = everywhere ? this.watch.allChanges() : this.watch.someChanges();
    if (found.length > 0) this.watch.speedUp();
    for (const file of found) this.due.set(file.name, file);
    return this.due.size > 0;
  }

  /** Copies the changes that were found. */
  async follow(): Promise<{ hasCopied: boolean; mustCommit: boolean }> {
    const hasCopied = this.due.size > 0;
    const hasRemovals = this.noteRemovals(this.index());
    let hasBegun = false;
    await forEachFew([...this.due.values()], AT_ONCE, async (file) => {
      if (await this.followFile(file)) hasBegun = true;
      this.due.delete(file.name);
    });
    return { hasCopied, mustCommit: hasRemovals || hasBegun };
  }

  sync(): Promise<void> {
    return forEachFew([...this.unsynced], AT_ONCE, async (name) => {
      const [copy, generations] = [this.copyOf(name), this.index().side[name] ?? []];
      await copy.sync(generations);
      const current = generations.at(-1);
      if (current) current.stamp = copy.stampIfWhole(current);
      this.unsynced.delete(name);
    });
  }

  /** True if a new generation began. */
  private async followFile({ name, path }: SideFile): Promise<boolean> {
    const index = this.index();
    const generations = index.side[name] ?? [];
    this.unsynced.add(name);
    const outcome = await ifExists(withFile(open(path, 'r'), (file) => this.copyOf(name).follow(file, generations)));
    if (outcome !== 'began') return false;
    index.side[name] = generations;
    const stats = needsStats(name) && statIfExists(path);
    if (stats) index.stats = { ...index.stats, [name]: { mode: stats.mode & 0o777, modifiedAt: stats.mtimeMs } };
    return true;
  }

  private list(): SideFile[] {
    const { source, folder, extraSideFiles = [], owns } = this.options;
    return [
      ...listSideFiles(source.transcriptPath),
      ...extraSideFiles,
      ...listFilesElsewhere(folder.sessionId, owns?.() ?? []),
    ];
  }

  private isCopied({ name }: SideFile, stats: Stats): boolean {
    const { folder, trustsStamps } = this.options;
    const current = trustsStamps && !this.copies.has(name) ? this.index().side[name]?.at(-1) : undefined;
    // An earlier run has compared the two, and the original has not been touched since.
    if (
      current?.stamp === stampFrom(stats) &&
      statIfExists(`${folder.transcript}/${current.file}`)?.size === current.bytes
    )
      this.copyOf(name).assumeSeen(stats);
    return this.copies.get(name)?.hasSeen(stats) ?? false;
  }

  private copyOf(name: string): Copy {
    const fileName = (number: number): string => `side/${name}${number > 1 ? `~${number}` : ''}`;
    const copy =
      this.copies.get(name) ??
      new Copy({ dir: this.options.folder.transcript, fileName, inWholeLines: name.endsWith('.jsonl') });
    this.copies.set(name, copy);
    return copy;
  }

  /**
   * Lists the files that Claude Code deleted on purpose: we saw them disappear while their folder and the transcript
   * stayed. Returns true if that list has changed.
   */
  private noteRemovals(index: TranscriptIndex): boolean {
    const { transcriptPath } = this.options.source;
    const before = index.removed ?? [];
    const removed = Object.keys(index.side).filter((name) => {
      const folder = folderLeftByRemovalOf(name);
      const path = folder && placeOf(name, transcriptPath);
      if (!path || existsSync(path)) return false;
      return before.includes(name) || (this.copies.has(name) && existsSync(folder) && existsSync(transcriptPath));
    });
    index.removed = removed.length > 0 ? removed : undefined;
    return removed.join() !== before.join();
  }
}
