import { processWithSession } from '../claude/cli/open-sessions.ts';
import { findTranscript } from '../claude/transcript/files.ts';
import type { AgentFact } from '../claude/transcript/subagent-facts.ts';
import { AgentList } from '../reports/agent-list.ts';
import { composeReports, readAgents } from '../reports/collect.ts';
import { recoverReports } from '../reports/recover.ts';
import type { Report } from '../reports/report.ts';
import { wholeHistory } from '../store/history.ts';
import { liveRuns } from '../store/runs.ts';
import type { SessionFolder } from '../store/session-folder.ts';

export type SubagentOutcome = { id: string; description: string; status: string };

/** What the main conversation said about a subagent, and when. */
export type DatedFact = [fact: AgentFact, at?: string];

export async function readSubagentOutcomes(parts: SessionFolder[]): Promise<SubagentOutcome[]> {
  const byId = new Map<string, SubagentOutcome>();
  for (const folder of parts)
    for (const report of await recoverReports(folder, (await findTranscript(folder.sessionId))?.path))
      if (byId.get(report.taskId)?.status !== 'completed') byId.set(report.taskId, outcomeIn(report));
  return [...byId.values()];
}

/** Reads again only the subagents that are new, were running, or are among `changed`. */
export async function updateSubagentOutcomes(
  folder: SessionFolder,
  known: SubagentOutcome[],
  { facts, changed }: { facts: DatedFact[]; changed: Set<string> },
): Promise<SubagentOutcome[]> {
  const byId = new Map(known.map((outcome) => [outcome.id, outcome]));
  const agentList = new AgentList();
  for (const [fact, at] of facts) agentList.add(fact, at ?? undefined);
  const isWanted = (id: string): boolean => changed.has(id) || (byId.get(id)?.status ?? 'running') === 'running';
  const { side } = await wholeHistory(folder, (await findTranscript(folder.sessionId))?.path);
  const [run] = await liveRuns(folder.sessionId);
  const liveSince = run?.startedAt ?? ((await processWithSession(folder.sessionId)) ? '' : undefined);
  const works = await readAgents(side, agentList, isWanted);
  for (const report of composeReports(agentList, works, { liveSince, isWanted }))
    byId.set(report.taskId, outcomeIn(report));
  // A subagent is listed under its call's id until its own is known.
  return [...byId.values()].filter(({ id }) => (agentList.get(id)?.agentId ?? id) === id);
}

function outcomeIn({ taskId: id, description, status }: Report): SubagentOutcome {
  return { id, description, status };
}
