import { processWithSession } from '../claude/cli/open-sessions.ts';
import { joinAsTheyStand } from '../claude/transcript/join.ts';
import { readParent } from '../claude/transcript/subagent-files.ts';
import { wholeHistory } from '../store/history.ts';
import { liveRuns } from '../store/runs.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { AgentList } from './agent-list.ts';
import { composeReports, readAgents } from './collect.ts';
import type { Report } from './report.ts';

/** Every report that a session's backup and Claude Code's own files hold between them. Either may be missing. */
export async function recoverReports(folder: SessionFolder, transcriptPath: string | undefined): Promise<Report[]> {
  const { main, side } = await wholeHistory(folder, transcriptPath);
  const agentList = new AgentList();
  const inline = await readParent(joinAsTheyStand(main), (fact, at) => agentList.add(fact, at));
  const works = new Map([...inline, ...(await readAgents(side, agentList))]);
  const [run] = await liveRuns(folder.sessionId);
  // Under plain Claude Code we do not know when the run began, so any subagent may still be running.
  const liveSince = run?.startedAt ?? ((await processWithSession(folder.sessionId)) ? '' : undefined);
  return composeReports(agentList, works, { liveSince });
}
