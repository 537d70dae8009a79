import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ifExistsSync } from '../../system/errors.ts';
import { readLines } from '../../system/fs/lines.ts';
import { sideDirOf } from '../paths.ts';
import { parseRecord } from './records.ts';

/** `name` is the file's place below the session's side folder. */
export type SideFile = { name: string; path: string };

const KEPT_FOLDERS = ['subagents', 'tool-results'];
/** Copies of raw requests, which no resume needs. */
const SKIPPED_FOLDER = 'model-calls';

/** The subagents' transcripts and the large tool results. A subagent that outlives a `/clear` is there as a link. */
export function listSideFiles(transcriptPath: string): SideFile[] {
  const walk = (name: string): SideFile[] => {
    const entries =
      ifExistsSync(() => readdirSync(join(sideDirOf(transcriptPath), name), { withFileTypes: true })) ?? [];
    return entries.flatMap((entry) => {
      if (entry.isDirectory()) return entry.name === SKIPPED_FOLDER ? [] : walk(`${name}/${entry.name}`);
      const isKept = entry.isFile() || (entry.isSymbolicLink() && agentIdOf(entry.name));
      return isKept ? [{ name: `${name}/${entry.name}`, path: join(entry.parentPath, entry.name) }] : [];
    });
  };
  return KEPT_FOLDERS.flatMap(walk);
}

/** Claude Code 2.0 kept subagents' transcripts beside the sessions' files, so only their content tells whose they are. */
export async function listLooseAgentFiles(transcriptPath: string, sessionId: string): Promise<SideFile[]> {
  const dir = dirname(transcriptPath);
  const found: SideFile[] = [];
  for (const name of (ifExistsSync(() => readdirSync(dir)) ?? []).filter(agentIdOf)) {
    for await (const { bytes } of readLines(join(dir, name))) {
      const owner = parseRecord(bytes)?.sessionId;
      if (owner === sessionId) found.push({ name: `subagents/${name}`, path: join(dir, name) });
      if (owner) break;
    }
  }
  return found;
}

export function agentIdOf(fileName: string): string | undefined {
  return /(?:^|\/)agent-([^/]+)\.jsonl$/.exec(fileName)?.[1];
}

export function agentMetaNameOf(fileName: string): string {
  return fileName.replace(/\.jsonl$/, '.meta.json');
}

/** False for a side file that is only Claude Code's bookkeeping, or a copy of one of the user's files. */
export function holdsConversation(name: string): boolean {
  return !name.endsWith('.meta.json');
}
