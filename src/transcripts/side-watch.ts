import type { Stats } from 'node:fs';
import type { SideFile } from '../claude/transcript/side-files.ts';
import { statIfExists } from '../system/fs/stamp.ts';

/** How many of the older files one poll looks at, while the session is quiet and after something was written. */
const QUIET_SLICE = 12;
const BUSY_SLICE = 400;
/** A file that was written within this time may belong to a subagent at work, and every poll looks at it. */
const RECENT_MS = 15 * 60_000;

/**
 * Finds the side files that have changed. A session can have thousands, too many to look at several times a second,
 * so each poll takes the recent ones and a slice of the others. One pass through all the slices is a round.
 */
export class SideWatch {
  private restOfRound: SideFile[] = [];
  private busyRounds = 0;
  private readonly recent = new Map<string, SideFile>();

  constructor(
    private readonly list: () => SideFile[],
    private readonly isCopied: (file: SideFile, stats: Stats) => boolean,
  ) {}

  /** New files show only in the listing that starts a round, so this round and the next go quickly. */
  speedUp(): void {
    this.busyRounds = this.restOfRound.length > 0 ? 2 : 1;
  }

  someChanges(): SideFile[] {
    if (this.restOfRound.length === 0) this.restOfRound = this.list();
    const slice = this.restOfRound.splice(-(this.busyRounds > 0 ? BUSY_SLICE : QUIET_SLICE));
    if (this.restOfRound.length === 0 && this.busyRounds > 0) this.busyRounds--;
    return this.changedOf([...this.recent.values(), ...slice.filter(({ name }) => !this.recent.has(name))]);
  }

  allChanges(): SideFile[] {
    return this.changedOf(this.list());
  }

  private changedOf(files: SideFile[]): SideFile[] {
    return files.filter((file) => {
      const stats = statIfExists(file.path);
      if (stats && Date.now() - stats.mtimeMs < RECENT_MS) this.recent.set(file.name, file);
      else this.recent.delete(file.name);
      return stats !== undefined && !this.isCopied(file, stats);
    });
  }
}
