import { type AgentFact, isApiError } from '../claude/transcript/subagent-facts.ts';

/** All that is known of one subagent from outside its own transcript. `statusAt` is when `status` was learnt. */
export type AgentInfo = Omit<AgentFact, 'onlyIfKnown' | 'sent'> & {
  startedAt?: string;
  statusAt?: string;
  earlierReports?: string[];
};

/** Joins facts about subagents, which arrive in any order and under several kinds of id. */
export class AgentList {
  private readonly agents = new Set<AgentInfo>();
  private readonly byId = new Map<string, AgentInfo>();

  /** Returns the subagent that the fact concerns, if any. */
  add({ onlyIfKnown, sent, ...fact }: AgentFact, at?: string): AgentInfo | undefined {
    const pane = fact.paneName && `pane ${fact.paneName}`;
    const ids = [fact.agentId, fact.toolUseId].filter((id) => id !== undefined);
    const [known, twin] = new Set(ids.flatMap((id) => this.byId.get(id) ?? []));
    // Any tool's result may quote a subagent's id, so there the call itself must be known.
    if (onlyIfKnown && !this.byId.has(fact.toolUseId ?? fact.agentId ?? pane ?? '')) return undefined;
    const agent = known ?? (onlyIfKnown && pane ? this.byId.get(pane) : undefined) ?? { startedAt: at };
    if (twin) {
      this.agents.delete(twin);
      fillIn(agent, twin);
    }
    // Old versions pass an API error off as the report of a subagent that completed.
    if (fact.report && isApiError(fact.report)) fact.status = 'failed';
    const isStale = at !== undefined && agent.statusAt !== undefined && at < agent.statusAt;
    if (fact.status && !isStale) changeStatus(agent, fact, at);
    if (sent) agent.earlierReports = [...(agent.earlierReports ?? []), sent];
    fillIn(agent, { ...fact, status: undefined, report: undefined });
    agent.tokens = fact.tokens ?? agent.tokens;
    this.agents.add(agent);
    // A later teammate may take the name of one that has gone.
    for (const id of pane ? [...ids, pane] : ids) this.byId.set(id, agent);
    return agent;
  }

  get(id: string): AgentInfo | undefined {
    return this.byId.get(id);
  }

  /** A subagent whose call has no result yet is still recognisable by its prompt. */
  adopt(agentId: string, prompt: string | undefined): void {
    if (prompt === undefined || this.get(agentId)?.toolUseId) return;
    const call = this.all().find((agent) => !agent.agentId && agent.prompt === prompt);
    if (call) this.add({ agentId, toolUseId: call.toolUseId });
  }

  all(): AgentInfo[] {
    return [...this.agents];
  }
}

function changeStatus(agent: AgentInfo, { status, report }: AgentFact, at: string | undefined): void {
  const known = agent.report;
  // A notice repeats what a hook gave us verbatim, and may have cut it.
  const isRepeat =
    status === agent.status && known !== undefined && known.trim().startsWith(report?.trim().slice(0, 200) ?? '');
  if (!isRepeat && known && agent.status === 'completed')
    agent.earlierReports = [...(agent.earlierReports ?? []), known];
  Object.assign(agent, { status, statusAt: at, report: isRepeat ? known : report });
}

function fillIn(agent: AgentInfo, from: AgentInfo): void {
  for (const [key, value] of Object.entries(from)) (agent as Record<string, unknown>)[key] ??= value;
}
