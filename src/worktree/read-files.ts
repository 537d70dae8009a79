import { constants, type Stats } from 'node:fs';
import { lstat, readFile, readlink } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { hasCode } from '../system/errors.ts';
import { type Content, type ContentWriter, describeContent } from './contents.ts';
import type { LeftOut, SavedFile } from './states.ts';

export type Limits = { fileBytes: number; stateBytes: number; files: number };

/** The number of files bounds a state's record and its time, as when `node_modules` is not ignored. */
export const LIMITS: Limits = { fileBytes: 10 * 2 ** 20, stateBytes: 200 * 2 ** 20, files: 10_000 };

const READS_AT_ONCE = 8;
/** The coarsest clock of a file system. A file this fresh can change again and keep its times. */
const SETTLED_MS = 2000;
/** A file's times come from a clock that lags ours by up to one tick of the kernel. */
const CLOCK_LAG_MS = 10;

export type ReadOptions = {
  /** Without one, the files are only hashed. */
  writer?: ContentWriter;
  limits?: Limits;
  /** The time at which a command that was waiting for us went ahead, once it has. */
  commandBeganAt?(): number | undefined;
};

export type ReadFiles = { files: SavedFile[]; leftOut: LeftOut[] };
type Found = { path: string; stats: Stats };

/** Reads files for a state. It remembers their hashes, so that it reads again only what has changed. */
export class FileReader {
  private readonly known = new Map<string, Content & { stamp: string }>();

  /** `paths` are relative to `root`. Where not all fit within the limits, the earlier ones are taken. */
  async read(root: string, paths: string[], options: ReadOptions = {}): Promise<ReadFiles> {
    const { limits = LIMITS, commandBeganAt = () => undefined } = options;
    const leftOut = byTopFolder(paths.slice(limits.files), 'too-many');
    const leaveOut = (path: string, reason: string): [] => {
      leftOut.push({ path, reason });
      return [];
    };
    const onFailure = (path: string, error: unknown): [] => {
      if (hasCode(error, 'EACCES', 'EPERM')) return leaveOut(path, 'unreadable');
      if (!hasCode(error, 'ENOENT', 'ENOTDIR', 'EISDIR', 'ELOOP', 'EINVAL')) throw error;
      // Git's output is read as UTF-8, so a name in another encoding leads to no file.
      if (path.includes('\ufffd')) return leaveOut(path, 'name');
      return commandBeganAt() === undefined ? [] : leaveOut(path, 'late');
    };
    const limit = pLimit(READS_AT_ONCE);
    const found = await limit.map(paths.slice(0, limits.files), (path) =>
      lstat(join(root, path)).then(
        (stats): Found[] => [{ path, stats }],
        (error) => onFailure(path, error),
      ),
    );
    let room = limits.stateBytes;
    const fitting = found.flat().flatMap(({ path, stats }): Found[] => {
      if (!stats.isFile() && !stats.isSymbolicLink()) return leaveOut(path, 'not-a-file');
      if (stats.size > limits.fileBytes) return leaveOut(path, 'file-too-large');
      if (stats.size > room) return leaveOut(path, 'state-too-large');
      room -= stats.size;
      return [{ path, stats }];
    });
    // Every read ends before a failure is passed on, so that the writer can remove all that it has begun.
    const outcomes = await Promise.allSettled(
      fitting.map((file) =>
        limit(async () => (await this.readOne(root, file, options, onFailure)) ?? leaveOut(file.path, 'late')),
      ),
    );
    const files = outcomes.flatMap((outcome) => {
      if (outcome.status === 'rejected') throw outcome.reason;
      return outcome.value;
    });
    return { files, leftOut };
  }

  /** Undefined if the command changed the file before it was read. */
  private async readOne(
    root: string,
    { path, stats }: Found,
    { writer, commandBeganAt }: ReadOptions,
    onFailure: (path: string, error: unknown) => [],
  ): Promise<SavedFile[] | undefined> {
    const fullPath = join(root, path);
    const type = stats.isSymbolicLink() ? 'link' : 'file';
    const describe = ({ sha256, bytes }: Content): SavedFile[] => [
      { path, type, mode: stats.mode & 0o777, sha256, bytes },
    ];
    const stamp = `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}`;
    const known = this.known.get(fullPath);
    if (known?.stamp === stamp && (!writer || (await writer.has(known)))) return describe(known);
    const isSettled = Date.now() - stats.ctimeMs > SETTLED_MS;
    let bytes: Buffer;
    try {
      bytes = await readBytes(fullPath, type);
      const beganAt = commandBeganAt?.();
      if (beganAt !== undefined && (await lstat(fullPath)).ctimeMs >= beganAt - CLOCK_LAG_MS) return undefined;
    } catch (error) {
      return onFailure(path, error);
    }
    const content = await describeContent(bytes);
    await writer?.add(content, bytes);
    if (isSettled) this.known.set(fullPath, { ...content, stamp });
    return describe(content);
  }
}

/** A file may have been replaced since it was looked at, so this neither follows a link nor waits on a pipe. */
export function readBytes(path: string, type: SavedFile['type']): Promise<Buffer> {
  return type === 'link'
    ? readlink(path, 'buffer')
    : readFile(path, { flag: constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK });
}

function byTopFolder(paths: string[], reason: string): LeftOut[] {
  return [...new Set(paths.map((path) => path.replace(/\/.*/s, '/')))].map((path) => ({ path, reason }));
}
