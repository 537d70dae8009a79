import { existsSync } from 'node:fs';
import { processWithSession } from '../claude/cli/open-sessions.ts';
import { joinFiles } from '../claude/transcript/join.ts';
import { listLooseAgentFiles, listSideFiles } from '../claude/transcript/side-files.ts';
import { liveRuns } from '../store/runs.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { pathsOf, readIndex, type TranscriptIndex } from '../store/transcript-index.ts';
import { composeReports, readAgents, readParent, type SideFiles } from '../subagents/collect.ts';
import type { Report } from '../subagents/report.ts';
import { AgentList } from './agent-list.ts';

/** Every report that a session's backup and Claude Code's own files hold between them. Either may be missing. */
export async function recoverReports(folder: SessionFolder, transcriptPath: string | undefined): Promise<Report[]> {
  const index = await readIndex(folder);
  const agentList = new AgentList();
  const main = [...pathsOf(folder.transcript, index.generations), ...(transcriptPath ? [transcriptPath] : [])];
  const inline = await readParent(joinFiles(main), agentList);
  const side = savedSideFiles(folder, index);
  const originals = transcriptPath
    ? [...listSideFiles(transcriptPath), ...(await listLooseAgentFiles(transcriptPath, folder.sessionId))]
    : [];
  for (const { name, path } of originals) side.versions.set(name, [...(side.versions.get(name) ?? []), path]);
  const works = new Map([...inline, ...(await readAgents(side, agentList))]);
  const [run] = await liveRuns(folder.sessionId);
  // Of a session that is open under plain Claude Code we do not know since when.
  const liveSince = run?.startedAt ?? ((await processWithSession(folder.sessionId)) ? '' : undefined);
  return composeReports(agentList, works, { liveSince });
}

export function savedSideFiles(folder: SessionFolder, index: TranscriptIndex): SideFiles {
  const saved = (generations: TranscriptIndex['generations']): string[] =>
    pathsOf(folder.transcript, generations).filter((path) => existsSync(path));
  return {
    versions: new Map(Object.entries(index.side).map(([name, generations]) => [name, saved(generations)])),
    join: joinFiles,
  };
}
