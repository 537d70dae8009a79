import type { AgentStatus } from '../claude/transcript/subagent-facts.ts';
import type { SubagentWork } from '../claude/transcript/subagent-work.ts';
import { head, oneLine, shorten, withVisibleControls } from '../system/text/plain.ts';
import type { AgentInfo } from './agent-list.ts';

export type Report = {
  taskId: string;
  description: string;
  type: string | undefined;
  prompt: string | undefined;
  status: AgentStatus;
  tokens: number | undefined;
  startedAt: string | undefined;
  endedAt: string | undefined;
  /** Verbatim, oldest first. A subagent that was continued has several. */
  reports: string[];
  /** What it did after its last report, if it did not end with one. */
  unfinished: string[];
  /** Of a workflow: its run, and its agents' answers. */
  runId?: string;
  agents?: string[];
  /** Of a workflow's agent. */
  workflowId?: string;
};

/** `liveSince` is when the session's present run began, if it has one: no earlier subagent can still be running. */
export function composeReport(
  taskId: string,
  info: AgentInfo,
  work: SubagentWork | undefined,
  liveSince: string | undefined,
): Report {
  const lastHeard = work?.lastAt ?? info.statusAt ?? info.startedAt ?? '';
  const status = decideStatus(info, work, liveSince !== undefined && lastHeard >= liveSince);
  const prompt = info.prompt ?? work?.prompt;
  const reports = [...(work?.reports ?? info.earlierReports ?? [])];
  const hasOwnReport = work?.ending === 'completed' || work?.ending === 'answered';
  // The last text of a subagent that was then killed is not a report.
  if (work?.ending === 'answered' && status !== 'completed') reports.pop();
  // The transcript lags the hook, and may be gone altogether.
  const heard = info.report && !reports.includes(info.report) ? [info.report] : [];
  if (status === 'completed' && !hasOwnReport) reports.push(...heard);
  const isWhole = status === 'completed' && (hasOwnReport || info.report);
  const steps = work?.steps ?? [];
  return {
    taskId,
    description: info.description ?? shorten(oneLine(head(prompt ?? 'subagent', 1000)), 60),
    type: info.type,
    prompt,
    status,
    tokens: info.tokens ?? work?.tokens,
    startedAt: work?.startedAt ?? info.startedAt,
    endedAt: status === 'running' ? undefined : (work?.lastAt ?? info.statusAt),
    reports,
    runId: info.runId,
    agents: work?.agents,
    unfinished: isWhole ? [] : [...steps, ...heard.filter((text) => !steps.includes(text))],
  };
}

function decideStatus(info: AgentInfo, work: SubagentWork | undefined, isLive: boolean): AgentStatus {
  const ending = work?.ending;
  if (ending === 'completed' || ending === 'failed' || ending === 'killed') return ending;
  const wentOnSince = info.statusAt !== undefined && work?.lastAt !== undefined && work.lastAt > info.statusAt;
  if (info.status && info.status !== 'running' && !wentOnSince) return info.status;
  if (isLive) return 'running';
  // If the parent's transcript is gone, the subagent's last text counts as its report. If the parent saw no end, it was
  // killed.
  return ending === 'answered' && !info.status && !info.toolUseId ? 'completed' : 'killed';
}

const CAVEATS: Record<AgentStatus, string> = {
  completed: 'The subagent ended without a final report. This is the work that it had done.',
  running: 'Partial: the subagent was still running when this was saved.',
  killed: 'Partial: the subagent was stopped before it reported.',
  failed: 'Partial: the subagent failed before it reported.',
};

export function renderReport(report: Report): string {
  const { reports, unfinished, status } = report;
  const facts = [
    ['Task', report.taskId],
    ['Type', report.type],
    ['Workflow', report.workflowId],
    ['Status', status],
    ['Tokens', report.tokens],
    ['Started', report.startedAt],
    ['Ended', report.endedAt],
  ].flatMap(([label, value]) => (value === undefined ? [] : `- ${label}: ${oneLine(String(value))}`));
  const isPartial = status !== 'completed' || reports.length === 0 || unfinished.length > 0;
  return withVisibleControls(
    `${[
      `# ${oneLine(report.description)}`,
      facts.join('\n'),
      ...(report.prompt ? ['## Prompt', report.prompt] : []),
      ...reports.flatMap((text, index) => [
        reports.length > 1 ? `## Report ${index + 1} of ${reports.length}` : '## Report',
        text,
      ]),
      ...(report.agents?.length ? ['## Agents', ...report.agents] : []),
      ...(isPartial
        ? [
            '## Work so far',
            `${CAVEATS[status]} Long tool results are shortened; its transcript has them whole.`,
            ...unfinished,
          ]
        : []),
    ].join('\n\n')}\n`,
  );
}

/** File systems allow 255 bytes, and a letter may take four. */
const SLUG_LIMIT = 40;
const ID_LIMIT = 64;

/** The id makes the name distinct, and the description, in any script, makes it readable. */
export function reportFileName({ taskId, description }: Pick<Report, 'taskId' | 'description'>): string {
  const words = description
    .normalize('NFC')
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}]+/gu, '-')
    .replace(/^-/, '');
  const slug = head(words, SLUG_LIMIT).replace(/-$/, '') || 'report';
  const id = taskId.replace(/[^\w-]/g, (character) => `_${character.charCodeAt(0).toString(16)}`).slice(0, ID_LIMIT);
  return `task-${id}-${slug}.md`;
}
