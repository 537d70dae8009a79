import { existsSync } from 'node:fs';
import { chmod, lstat, readFile, stat, utimes } from 'node:fs/promises';
import { joinFiles } from '../claude/transcript/join.ts';
import { isRewritten, needsStats, placeOf } from '../claude/transcript/side-files.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { pathsOf, readIndex } from '../store/transcript-index.ts';
import { ifExists } from '../system/errors.ts';
import { PRIVATE_FILE, writeLines } from '../system/fs/durable.ts';
import { parseJson } from '../system/fs/json-file.ts';
import { hasContentOf } from './saved-file.ts';

export async function restoreSideFiles(
  folder: SessionFolder,
  transcriptPath: string,
  { onlyMissing }: { onlyMissing: boolean },
): Promise<number> {
  let restored = 0;
  const { side, stats, removed } = await readIndex(folder);
  for (const [name, generations] of Object.entries(side)) {
    const path = placeOf(name, transcriptPath);
    if (!path || removed?.includes(name) || ((onlyMissing || isRewritten(name)) && (await ifExists(lstat(path)))))
      continue;
    // The backup has just been brought up to date, so a file with one generation and its full size is whole.
    if (generations.length === 1 && (await ifExists(stat(path)))?.size === generations[0]?.bytes) continue;
    const paths = pathsOf(folder.transcript, generations).filter((each) => existsSync(each));
    const best = (): AsyncIterable<Buffer> => (name.endsWith('.jsonl') ? joinFiles(paths) : bestVersion(name, paths));
    if (paths.length === 0 || (existsSync(path) && (await hasContentOf(path, best())))) continue;
    await writeLines(path, best());
    if (needsStats(name)) {
      const { mode = PRIVATE_FILE, modifiedAt = 0 } = stats?.[name] ?? {};
      await chmod(path, mode & 0o777);
      await utimes(path, new Date(), new Date(modifiedAt));
    }
    restored++;
  }
  return restored;
}

/**
 * For a file that Claude Code rewrites, this gives the latest valid version. Other files are written once, so it gives
 * the first.
 */
async function* bestVersion(name: string, paths: string[]): AsyncGenerator<Buffer> {
  for (const path of isRewritten(name) ? paths.toReversed() : paths) {
    const bytes = await readFile(path);
    if (!name.endsWith('.json') || parseJson(bytes.toString()) !== undefined || path === paths[0]) return yield bytes;
  }
}
