import { existsSync } from 'node:fs';
import { processWithSession } from '../claude/open-sessions.ts';
import { listLooseAgentFiles, listSideFiles } from '../claude/side-files.ts';
import { liveRuns } from '../store/runs.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { composeReports, readAgents, readParent, type SideFiles } from '../subagents/collect.ts';
import type { Report } from '../subagents/report.ts';
import { Roster } from '../subagents/roster.ts';
import { joinFiles, pathsOf } from '../transcripts/history.ts';
import { readIndex, type TranscriptIndex } from '../transcripts/index-file.ts';

/** Every report that a session's backup and Claude Code's own files hold between them. Either may be missing. */
export async function recoverReports(folder: SessionFolder, transcriptPath: string | undefined): Promise<Report[]> {
  const index = await readIndex(folder);
  const roster = new Roster();
  const main = [...pathsOf(folder.transcript, index.generations), ...(transcriptPath ? [transcriptPath] : [])];
  const inline = await readParent(joinFiles(main), roster);
  const side = savedSideFiles(folder, index);
  const originals = transcriptPath
    ? [...listSideFiles(transcriptPath), ...(await listLooseAgentFiles(transcriptPath, folder.sessionId))]
    : [];
  for (const { name, path } of originals) side.versions.set(name, [...(side.versions.get(name) ?? []), path]);
  const works = new Map([...inline, ...(await readAgents(side, roster))]);
  const [run] = await liveRuns(folder.sessionId);
  // Of a session that is open under plain Claude Code we do not know since when.
  const liveSince = run?.startedAt ?? ((await processWithSession(folder.sessionId)) ? '' : undefined);
  return composeReports(roster, works, { liveSince });
}

export function savedSideFiles(folder: SessionFolder, index: TranscriptIndex): SideFiles {
  const saved = (generations: TranscriptIndex['generations']): string[] =>
    pathsOf(folder.transcript, generations).filter((path) => existsSync(path));
  return {
    versions: new Map(Object.entries(index.side).map(([name, generations]) => [name, saved(generations)])),
    join: joinFiles,
  };
}
