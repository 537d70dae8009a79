import { existsSync } from 'node:fs';
import { listLooseAgentFiles, listSideFiles } from '../claude/transcript/side-files.ts';
import { statIfExists } from '../system/fs/stamp.ts';
import type { SessionFolder } from './session-folder.ts';
import type { Generation, TranscriptIndex } from './transcript-index.ts';
import { pathsOf, readIndex } from './transcript-index.ts';

/** The files that hold a session's history between them, oldest first: our copies, then Claude Code's own. */
export type HistoryFiles = { main: string[]; side: Map<string, string[]> };

export function savedHistory(folder: SessionFolder, index: TranscriptIndex): HistoryFiles {
  const saved = (generations: Generation[]): string[] =>
    pathsOf(folder.transcript, generations).filter((path) => existsSync(path));
  return {
    main: saved(index.generations),
    side: new Map(Object.entries(index.side).map(([name, generations]) => [name, saved(generations)])),
  };
}

/** The backup, and whatever of the originals has changed since it was made. Either may be missing. */
export async function wholeHistory(folder: SessionFolder, transcriptPath: string | undefined): Promise<HistoryFiles> {
  const index = await readIndex(folder);
  const { main, side } = savedHistory(folder, index);
  if (!transcriptPath) return { main, side };
  const withOriginal = (copies: string[], path: string): string[] => {
    const [copy, original] = [copies.at(-1), path].map((each) => (each ? statIfExists(each) : undefined));
    const isCopied = copy && original && copy.size === original.size && copy.mtimeMs > original.ctimeMs;
    return !original || isCopied ? copies : [...copies, path];
  };
  for (const { name, path } of [
    ...listSideFiles(transcriptPath),
    ...(await listLooseAgentFiles(transcriptPath, folder.sessionId)),
  ])
    side.set(name, withOriginal(side.get(name) ?? [], path));
  return { main: withOriginal(main, transcriptPath), side };
}
