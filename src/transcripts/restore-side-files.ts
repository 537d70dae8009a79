import { existsSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { joinFiles } from '../claude/transcript/join.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { pathsOf, readIndex } from '../store/transcript-index.ts';
import { ifExists } from '../system/errors.ts';
import { writeLines } from '../system/fs/durable.ts';
import { parseJson } from '../system/fs/json-file.ts';
import { hasContentOf } from './saved-file.ts';

export async function restoreSideFiles(
  folder: SessionFolder,
  sideDir: string,
  { onlyMissing }: { onlyMissing: boolean },
): Promise<number> {
  let restored = 0;
  for (const [name, generations] of Object.entries((await readIndex(folder)).side)) {
    const path = join(sideDir, name);
    if (onlyMissing && existsSync(path)) continue;
    // The backup has just been brought up to date, so a file with one generation and its full size is whole.
    if (generations.length === 1 && (await ifExists(stat(path)))?.size === generations[0]?.bytes) continue;
    const paths = pathsOf(folder.transcript, generations).filter((each) => existsSync(each));
    const best = (): AsyncIterable<Buffer> => (name.endsWith('.jsonl') ? joinFiles(paths) : bestVersion(name, paths));
    if (existsSync(path) && (await hasContentOf(path, best()))) continue;
    await writeLines(path, best());
    restored++;
  }
  return restored;
}

/** A JSON file is rewritten in normal use, so its latest valid version is the best. Any other is written only once. */
async function* bestVersion(name: string, paths: string[]): AsyncGenerator<Buffer> {
  const versions = await Promise.all(paths.map((path) => readFile(path)));
  const best = name.endsWith('.json')
    ? versions.findLast((bytes) => parseJson(bytes.toString()) !== undefined)
    : undefined;
  yield* best ? [best] : versions.slice(0, 1);
}
