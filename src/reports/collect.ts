import { readFile } from 'node:fs/promises';
import { joinAsTheyStand } from '../claude/transcript/join.ts';
import { agentIdOf, agentMetaNameOf } from '../claude/transcript/side-files.ts';
import { isInternalAgent, parseAgentMeta } from '../claude/transcript/subagent-facts.ts';
import { readSubagent } from '../claude/transcript/subagent-files.ts';
import type { SubagentWork } from '../claude/transcript/subagent-work.ts';
import { readWorkflow, workflowRunOf } from '../claude/transcript/workflows.ts';
import type { HistoryFiles } from '../store/history.ts';
import { ifExists } from '../system/errors.ts';
import { compareText } from '../system/text/plain.ts';
import type { AgentInfo, AgentList } from './agent-list.ts';
import { composeReport, type Report } from './report.ts';

/** Reads the subagents' own transcripts. What they say of nested subagents goes into `agentList`. */
export async function readAgents(
  side: HistoryFiles['side'],
  agentList: AgentList,
  isWanted: (agentId: string) => boolean = () => true,
): Promise<Map<string, SubagentWork>> {
  const works = new Map<string, SubagentWork>();
  for (const [name, paths] of side) {
    const agentId = agentIdOf(name);
    if (!agentId || !isWanted(agentId)) continue;
    const work = await readSubagent(joinAsTheyStand(paths), (fact, at) => agentList.add(fact, at));
    const metaPath = side.get(agentMetaNameOf(name))?.at(-1);
    const meta = metaPath && (await ifExists(readFile(metaPath, 'utf8')));
    if (meta) agentList.add(parseAgentMeta(agentId, meta));
    works.set(agentId, { ...work, workflowRun: workflowRunOf(name) });
  }
  const readLatest = async (name: string): Promise<string | undefined> =>
    ifExists(readFile(side.get(name)?.at(-1) ?? '', 'utf8'));
  for (const { agentId, runId } of agentList.all()) {
    const work = agentId && runId && isWanted(agentId) && (await readWorkflow(agentId, runId, readLatest));
    if (work) works.set(agentId, work);
  }
  return works;
}

/** A report for each of `works`, and for each subagent that only its parent's transcript tells of. */
export function composeReports(
  agentList: AgentList,
  works: Map<string, SubagentWork>,
  options: { liveSince: string | undefined; isWanted?(id: string): boolean },
): Report[] {
  for (const [agentId, work] of works) agentList.adopt(agentId, work.prompt);
  // A call that was refused left no subagent. One with no result may not have started yet, unless the run is over.
  const hadSubagent = ({ status }: AgentInfo): boolean =>
    status === 'completed' || (!status && options.liveSince === undefined);
  const told = agentList
    .all()
    .flatMap((info) => info.agentId ?? (hadSubagent(info) ? info.toolUseId : undefined) ?? []);
  return [...new Set([...told.filter((id) => options.isWanted?.(id) ?? true), ...works.keys()])]
    .filter((id) => !isInternalAgent(id, works.get(id), agentList.get(id) !== undefined))
    .map((id) => {
      const work = works.get(id);
      const workflow = work?.workflowRun
        ? agentList.all().findLast(({ runId }) => runId === work.workflowRun)
        : undefined;
      return { ...composeReport(id, agentList.get(id) ?? {}, work, options.liveSince), workflowId: workflow?.agentId };
    })
    .sort((a, b) => compareText(a.startedAt, b.startedAt));
}
