import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ifExistsSync } from '../../system/errors.ts';
import { readLines } from '../../system/fs/lines.ts';
import { statIfExists } from '../../system/fs/stamp.ts';
import { claudeConfigDir, sideDirOf } from '../paths.ts';
import { parseRecord } from './records.ts';

/** `name` is the file's place below the session's side folder. */
export type SideFile = { name: string; path: string };

/** Copies of raw requests, which no resume needs. */
const SKIPPED_FOLDER = 'model-calls';

/** A lock, or a file that is being written and will be renamed. A backup of the first release may hold one. */
const TRANSIENT = /\.(lock|tmp([.-][\da-f]+)*)$/;

/** Starts the name of a file that lies elsewhere in Claude Code's folder. */
const ELSEWHERE = '@claude/';
/** All that a backup may put there, whatever its index says. */
const OWNED_ELSEWHERE = /^((file-history|tasks|teams)\/[\w.-]+\/.+|plans\/[^/]+\.md|todos\/[^/]+\.json)$/;

/** All in the session's side folder. A subagent that outlives a `/clear` is there as a link. */
export function listSideFiles(transcriptPath: string): SideFile[] {
  return listBelow(sideDirOf(transcriptPath), '');
}

/** Its file history, to-dos, plans and team. `named` are the places of those that only its transcript names. */
export function listFilesElsewhere(sessionId: string, named: string[]): SideFile[] {
  const team = `session-${sessionId.slice(0, 8)}`;
  const places = [
    `file-history/${sessionId}`,
    `tasks/${sessionId}`,
    `tasks/${team}`,
    `teams/${team}`,
    `todos/${sessionId}-agent-${sessionId}.json`,
    ...named,
  ];
  return [...new Set(places)]
    .flatMap((place) => {
      const path = join(claudeConfigDir(), place);
      const stats = statIfExists(path);
      return stats?.isDirectory()
        ? listBelow(path, `${ELSEWHERE}${place}/`)
        : stats?.isFile()
          ? [{ name: ELSEWHERE + place, path }]
          : [];
    })
    .filter(({ name }) => placeOf(name, '') !== undefined);
}

/** Where a side file belongs. Undefined for a name that is none of a session's files. */
export function placeOf(name: string, transcriptPath: string): string | undefined {
  if (name.split('/').includes('..') || TRANSIENT.test(name)) return undefined;
  if (!name.startsWith(ELSEWHERE)) return join(sideDirOf(transcriptPath), name);
  const place = name.slice(ELSEWHERE.length);
  return OWNED_ELSEWHERE.test(place) ? join(claudeConfigDir(), place) : undefined;
}

/** Whether Claude Code changes the file in normal use, so that only its latest version counts. */
export function isRewritten(name: string): boolean {
  return name.endsWith('.json') || !/^(subagents|tool-results)\//.test(name);
}

/** A rewind gives the user's file the mode of this copy, and takes a file that is older than it for unchanged. */
export function needsStats(name: string): boolean {
  return name.startsWith(`${ELSEWHERE}file-history/`);
}

/** Claude Code deletes a to-do's file, or a team's folder, when it is done with it. This is the folder that then stays. */
export function folderLeftByRemovalOf(name: string): string | undefined {
  const place = name.startsWith(ELSEWHERE) ? name.slice(ELSEWHERE.length) : '';
  if (place.startsWith('teams/')) return join(claudeConfigDir(), 'teams');
  return place.startsWith('tasks/') ? join(claudeConfigDir(), dirname(place)) : undefined;
}

function listBelow(dir: string, prefix: string): SideFile[] {
  return (ifExistsSync(() => readdirSync(dir, { withFileTypes: true })) ?? []).flatMap((entry) => {
    const [name, path] = [prefix + entry.name, `${dir}/${entry.name}`];
    if (entry.isDirectory()) return entry.name === SKIPPED_FOLDER ? [] : listBelow(path, `${name}/`);
    const isKept = entry.isFile() ? !TRANSIENT.test(entry.name) : entry.isSymbolicLink() && agentIdOf(entry.name);
    return isKept ? [{ name, path }] : [];
  });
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
  return name.startsWith('tool-results/') || name.startsWith(`${ELSEWHERE}plans/`);
}

/**
 * Whether the file holds nothing that the transcripts do not, so that it is no loss if Claude Code removes it. It does
 * so with a temporary file at once, and with a team's files when the team ends.
 */
export function isBookkeeping(name: string): boolean {
  return name.endsWith('.meta.json') || TRANSIENT.test(name) || name.startsWith(`${ELSEWHERE}teams/`);
}
