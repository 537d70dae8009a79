import { createHash, type Hash } from 'node:crypto';
import { appendFileSync, constants, copyFileSync, mkdirSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { hasCode, type SafeError } from '../system/errors.ts';
import { PRIVATE_DIR, PRIVATE_FILE } from '../system/fs/durable.ts';
import { hashOfStart } from '../system/fs/file-hash.ts';
import { isList } from './contents.ts';
import { applyEdits } from './edits.ts';
import type { Ledger, LedgerEntry } from './ledger.ts';
import type { ListedSegment } from './names.ts';
import { readAhead } from './read-ahead.ts';
import type { Replica } from './replica.ts';
import { type Change, damaged, type Segment, unpackSegment } from './segment.ts';

/** `path` is where its bytes are on this machine: the first `size` of them, and for a list nowhere but in `text`. */
type ReplayedFile = LedgerEntry & { hash: Hash; path?: string };

/** Rebuilds a session's folder from its segments, checking each hash. Without a `stagingDir` it only checks. */
export class Replay {
  readonly files = new Map<string, ReplayedFile>();
  last: ListedSegment | undefined;

  constructor(private readonly stagingDir?: string) {}

  /** Takes the local folder for all that its ledger names. False, with nothing taken, if it no longer has all that. */
  async startFrom(root: string, ledger: Ledger): Promise<boolean> {
    for (const [name, { size, sha256, text }] of ledger.files) {
      const path = isList(name) ? undefined : join(root, name);
      const hash = path ? await hashOfStart(path, size) : createHash('sha256').update(text ?? '');
      if (hash?.copy().digest('hex') !== sha256) {
        this.files.clear();
        return false;
      }
      this.files.set(name, { size, sha256, text, hash, path });
    }
    return true;
  }

  /** Applies the segments in order. At one that cannot be used it stops, and resolves to the reason. */
  async run(
    replica: Replica,
    chain: ListedSegment[],
    onProgress?: (bytes: number) => void,
  ): Promise<SafeError | undefined> {
    try {
      for (const { listed, fetching } of readAhead(replica, chain)) {
        this.apply(unpackSegment(await fetching, listed), listed);
        onProgress?.(listed.bytes);
      }
      return undefined;
    } catch (error) {
      if (hasCode(error, 'DAMAGED_SEGMENT', 'WRONG_KEY')) return error as SafeError;
      throw error;
    }
  }

  /** A segment counts whole or not at all, so all of it is checked before any of it is written. */
  private apply({ changes, removed }: Segment, listed: ListedSegment): void {
    const checked = new Map<string, ReplayedFile>();
    for (const change of changes) {
      const file = afterChange(checked.get(change.path) ?? this.files.get(change.path), change);
      if (file?.sha256 !== change.sha256) throw damaged(listed, 'does not match its saved hash');
      checked.set(change.path, file);
    }
    for (const change of changes) {
      const file = checked.get(change.path) as ReplayedFile;
      if (this.stagingDir && 'bytes' in change && !isList(change.path)) {
        file.path = join(this.stagingDir, change.path);
        stage(file.path, this.files.get(change.path)?.path, change);
      }
      this.files.set(change.path, file);
    }
    for (const path of removed) this.files.delete(path);
    this.last = listed;
  }
}

/** Undefined if the change does not fit the file. */
function afterChange(before: ReplayedFile | undefined, change: Change): ReplayedFile | undefined {
  if (isList(change.path)) {
    const text = 'edits' in change ? applyEdits(before?.text ?? '', change.edits) : change.bytes.toString();
    if (text === undefined) return undefined;
    const hash = createHash('sha256').update(text);
    return { size: Buffer.byteLength(text), sha256: hash.copy().digest('hex'), hash, text };
  }
  const start = change.at === 0 ? createHash('sha256') : before?.size === change.at ? before.hash.copy() : undefined;
  if (!start || 'edits' in change) return undefined;
  const hash = start.update(change.bytes);
  return { size: change.at + change.bytes.length, sha256: hash.copy().digest('hex'), hash };
}

/** `current` is where the file's earlier bytes are. A long session has thousands of these small writes. */
function stage(path: string, current: string | undefined, { at, bytes }: { at: number; bytes: Buffer }): void {
  if (current !== path) mkdirSync(dirname(path), { recursive: true, mode: PRIVATE_DIR });
  if (at > 0 && current && current !== path) {
    copyFileSync(current, path, constants.COPYFILE_FICLONE);
    truncateSync(path, at);
  }
  (at === 0 ? writeFileSync : appendFileSync)(path, bytes, { mode: PRIVATE_FILE });
}
