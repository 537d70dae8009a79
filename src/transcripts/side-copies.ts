import { existsSync } from 'node:fs';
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
import { statIfExists } from '../system/fs/stamp.ts';
import { Copy } from './copy.ts';
import type { MirrorOptions } from './mirror.ts';

/** While the transcript is still, the files elsewhere are looked at no more often: a file history can have thousands. */
const ELSEWHERE_MS = 3000;

/** The part of a mirror that copies all of a session but its main transcript. */
export class SideCopies {
  private readonly copies = new Map<string, Copy>();
  private lookedElsewhereAt = 0;

  constructor(private readonly options: Pick<MirrorOptions, 'folder' | 'source' | 'extraSideFiles' | 'owns'>) {}

  hasChanges(): boolean {
    return this.changed(Date.now() - this.lookedElsewhereAt >= ELSEWHERE_MS).length > 0;
  }

  async follow(index: TranscriptIndex): Promise<{ hasCopied: boolean; mustCommit: boolean }> {
    const changed = this.changed(true);
    let mustCommit = this.noteRemovals(index);
    for (const { name, path } of changed) {
      const fileName = (number: number): string => `side/${name}${number > 1 ? `~${number}` : ''}`;
      const copy =
        this.copies.get(name) ??
        new Copy({ dir: this.options.folder.transcript, fileName, inWholeLines: name.endsWith('.jsonl') });
      this.copies.set(name, copy);
      const generations = index.side[name] ?? [];
      const outcome = await ifExists(withFile(open(path, 'r'), (file) => copy.follow(file, generations)));
      if (outcome !== 'began') continue;
      index.side[name] = generations;
      const stats = needsStats(name) && statIfExists(path);
      if (stats) index.stats = { ...index.stats, [name]: { mode: stats.mode & 0o777, modifiedAt: stats.mtimeMs } };
      mustCommit = true;
    }
    return { hasCopied: changed.length > 0, mustCommit };
  }

  async sync(index: TranscriptIndex): Promise<void> {
    for (const [name, copy] of this.copies) await copy.sync(index.side[name] ?? []);
  }

  private changed(looksElsewhere: boolean): SideFile[] {
    const { source, folder, extraSideFiles = [], owns } = this.options;
    if (looksElsewhere) this.lookedElsewhereAt = Date.now();
    const elsewhere = looksElsewhere ? listFilesElsewhere(folder.sessionId, owns?.() ?? []) : [];
    return [...listSideFiles(source.transcriptPath), ...extraSideFiles, ...elsewhere].filter(
      ({ name, path }) => !this.copies.get(name)?.hasSeen(statIfExists(path)),
    );
  }

  /** A file that we saw go while its folder and the transcript stayed was not lost. True if that list has changed. */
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
