import { existsSync } from 'node:fs';
import { describeCall } from '../claude/transcript/call-line.ts';
import type { Tokens } from '../claude/transcript/entries.ts';
import { readCheckpoint } from '../handoff/checkpoint.ts';
import { isFinished } from '../handoff/checkpoint-input.ts';
import type { Commit } from '../handoff/git.ts';
import { commitsBetween } from '../handoff/git.ts';
import { isStale } from '../handoff/staleness.ts';
import { resumeCommandOf } from '../keep-going/resume-command.ts';
import { findTask } from '../registry/lookup.ts';
import type { EndReason, JournalEntry } from '../store/journal.ts';
import { readLaunch } from '../store/launches.ts';
import { readManifest } from '../store/manifest.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import type { StandingRecord } from '../store/standing.ts';
import { explain } from '../system/errors.ts';
import { compareText, head, shellQuote } from '../system/text/plain.ts';
import { warn } from '../system/text/stdio.ts';
import { summariseWork } from '../transcripts/summaries.ts';
import type { SessionState, SessionSummary } from '../transcripts/summary.ts';
import { reviewLosses } from '../worktree/losses.ts';
import { commandToUndo } from '../worktree/wording.ts';
import type { Totals } from './cached-tally.ts';
import { totalsOf } from './cached-tally.ts';
import type { RunOutcome } from './outcome.ts';
import { currentStanding, LAST_WORDS_MS, outcomeOf } from './outcome.ts';
import type { SubagentOutcome } from './subagent-outcomes.ts';
import type { CommandOutcome, Compaction, Tally } from './tally.ts';
import { journalOf } from './work.ts';

/** What happened in a piece of work. These are the fields that `show --json` promises. */
export type Account = RunOutcome & {
  sessionId: string;
  parts: string[];
  title: string;
  cwd: string | null;
  startedAt: string | null;
  endedAt: string | null;
  lastActiveAt: string | null;
  state: SessionState;
  endReason: EndReason | null;
  background: boolean;
  unseen: boolean;
  health: SessionSummary['health'];
  /** The calls that have no result. */
  doing: string[];
  /** Those of them that we know to have been running when the run died, or to have been waiting for permission. */
  cutOff: string[];
  neverRan: string[];
  lastError: string | null;
  lastReply: string | null;
  nextAction: string | null;
  /** Whether the next action is a checkpoint's, and work has gone on since that was saved. */
  nextActionStale: boolean;
  requests: Tally['requests'];
  compactions: Compaction[];
  /** Restarts, waits, rescues and giving up. */
  events: { at: string; kind: string; detail: string | null }[];
  retries: number;
  subagents: SubagentOutcome[];
  commands: CommandOutcome[];
  filesEdited: string[];
  /** The uncommitted changes that commands made vanish, each with the command that brings them back. */
  lostChanges: { at: string; command: string; paths: string[]; stateId: string; restore: string; isBack: boolean }[];
  commits: Commit[];
  tokens: Tokens;
  /** What to type. */
  next: string[];
};

export const NOTEWORTHY = ['restart', 'wait', 'rescue', 'gave-up'];

/** `parts` come oldest first. */
export async function accountOf(
  parts: SessionFolder[],
  { needsSteps = false } = {},
): Promise<{ account: Account } & Pick<Totals, 'tally' | 'steps'>> {
  const folder = parts.at(-1);
  if (!folder) throw new Error('A piece of work has at least one part.');
  const { tally, subagents, digest, steps } = await totalsOf(parts, folder, needsSteps);
  const summary = await summariseWork({ folder, manifest: await readManifest(folder) });
  const journal = await journalOf(parts);
  const doing = [...tally.openCalls.values()].map(describeCall);
  const checkpoint = await readCheckpoint(folder, digest);
  const state = summary.state === 'idle' && tally.lastError ? 'stalled' : summary.state;
  const end = state === 'ended' ? endOf(journal, tally.lastAt) : undefined;
  const cwd = summary.cwd ?? digest.cwd ?? null;
  const workDir = [digest.workDir, cwd].find((dir) => dir && existsSync(dir));
  const until = end?.at ?? new Date().toISOString();
  const commits =
    workDir && tally.startedAt ? await commitsBetween(workDir, tally.startedAt, until).catch(doWithoutCommits) : [];
  const account: Account = {
    sessionId: folder.sessionId,
    parts: parts.map(({ sessionId }) => sessionId),
    title: summary.title || (digest.title ?? head(tally.requests[0]?.text ?? '', 200)),
    cwd,
    startedAt: tally.startedAt ?? journal[0]?.at ?? null,
    endedAt: end?.at ?? null,
    lastActiveAt: tally.lastAt ?? null,
    state,
    endReason: end?.reason ?? null,
    background: summary.background,
    unseen: summary.unseen,
    health: summary.health,
    ...(await outcomeOf(folder, summary)),
    doing,
    ...fateOfCalls(doing, state === 'ended' ? await currentStanding(folder, tally.lastAt) : undefined),
    lastError: tally.lastError?.text ?? null,
    lastReply: tally.lastReply ?? null,
    nextAction:
      (checkpoint ? (isFinished(checkpoint) ? undefined : checkpoint.nextAction) : digest.todos[0]?.text) ?? null,
    nextActionStale: checkpoint !== undefined && !isFinished(checkpoint) && isStale(checkpoint, digest, commits),
    requests: tally.requests,
    compactions: tally.compactions,
    events: journal
      .filter(({ kind }) => NOTEWORTHY.includes(kind))
      .map(({ at, kind, detail = null }) => ({ at, kind, detail })),
    retries: tally.retries,
    subagents,
    commands: tally.commands.map((command) => withTrueOutcome(command, cwd ?? '/')),
    filesEdited: [...tally.filesEdited],
    lostChanges: await lostChangesOf(parts),
    commits,
    tokens: tally.tokens,
    next: [],
  };
  return { account: { ...account, next: await nextSteps(account, summary.live) }, tally, steps };
}

/** Calls run in order, so only the first open one is known to have started, and only if no dialog held it back. */
function fateOfCalls(open: string[], standing: StandingRecord | undefined): Pick<Account, 'cutOff' | 'neverRan'> {
  if (standing?.phase === 'waiting')
    return { cutOff: [], neverRan: open.filter((call) => call === standing.unapprovedCall).slice(0, 1) };
  return { cutOff: standing ? open.slice(0, 1) : [], neverRan: [] };
}

function endOf(journal: JournalEntry[], lastAt: string | undefined): { reason: EndReason; at: string | undefined } {
  const last = journal.findLast(({ kind }) => kind === 'end' || kind === 'start' || kind === 'restart');
  // A run that was killed along with its supervisor wrote no end.
  if (last && last.kind !== 'end') return { reason: 'crash', at: compareText(lastAt, last.at) > 0 ? lastAt : last.at };
  // It may have gone on since, without us.
  const isLatest = last && Date.parse(lastAt ?? last.at) - Date.parse(last.at) < LAST_WORDS_MS;
  return isLatest ? { reason: last.reason ?? 'unknown', at: last.at } : { reason: 'unknown', at: lastAt };
}

/** The registry knows what happened after Claude Code stopped watching. */
function withTrueOutcome(command: CommandOutcome, cwd: string): CommandOutcome {
  const task = command.id === null ? undefined : findTask(command.id, cwd);
  return task ? { ...command, status: task.status, exitCode: task.exitCode } : command;
}

async function lostChangesOf(parts: SessionFolder[]): Promise<Account['lostChanges']> {
  return (await reviewLosses(parts)).map((loss) => {
    const { createdAt: at, command, paths, stateId, isBack } = loss;
    return { at, command, paths, stateId, restore: commandToUndo(loss, process.cwd()), isBack };
  });
}

function doWithoutCommits(error: unknown): Commit[] {
  warn(`The commits are left out. ${explain(error)}`);
  return [];
}

async function nextSteps(
  { sessionId, cwd, state, outcome, background, unseen, health, commands }: Account,
  isOurs: boolean,
): Promise<string[]> {
  const id = sessionId.slice(0, 8);
  const isGone = cwd !== null && !existsSync(cwd);
  const resume = await resumeCommandOf(sessionId, { cwd, shownId: isOurs || health !== 'behind' ? id : sessionId });
  const canReopen = outcome === 'cut-off' && (await readLaunch(sessionId))?.keepGoing;
  const trouble = commands.findLast(
    ({ background: isTask, status, passedLater }) =>
      isTask && (status === 'running' || (status === 'failed' && !passedLater)),
  );
  return [
    ...(state === 'ended' && (health === 'damaged' || health === 'purged' || isGone)
      ? [`claude-safe restore ${id}`]
      : []),
    ...(canReopen ? [`claude-safe reopen ${id}`] : []),
    ...(background ? [`claude-safe attach ${id}`] : state === 'ended' || unseen ? [resume] : []),
    ...(trouble?.id ? [`claude-safe tasks output ${shellQuote(trouble.id)}`] : []),
  ];
}
