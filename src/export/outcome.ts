// Says how a run stands. The supervisor's record knows what the run was doing, the end of the transcript knows what
// was said last, and the to-dos and the checkpoint know whether work is left.

import { existsSync } from 'node:fs';
import { findTranscript } from '../claude/transcript/files.ts';
import type { LastTurn } from '../claude/transcript/last-turn.ts';
import { readLastTurn } from '../claude/transcript/last-turn.ts';
import type { WorkLeft } from '../handoff/work-left.ts';
import { workLeftIn } from '../handoff/work-left.ts';
import { readHeadline } from '../store/headline.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import type { Outcome, StandingRecord } from '../store/standing.ts';
import { readStanding, STANDING_REFRESH_MS } from '../store/standing.ts';
import { pathsOf, readIndex } from '../store/transcript-index.ts';
import { digestOfSession } from '../store/transcript-reader.ts';
import { workUpTo } from '../store/work.ts';
import { explain, hasCode, ifExists } from '../system/errors.ts';
import { endOfText, oneLine, shorten } from '../system/text/plain.ts';
import type { SessionState, SessionSummary } from '../transcripts/summary.ts';

/** The fields that `sessions` and `show` promise. */
export type RunOutcome = {
  outcome: Outcome;
  /** One line that says why. */
  reason: string;
  since: string | null;
  branch: string | null;
  openTodos: number;
};

export type Evidence = {
  state: SessionState;
  record: StandingRecord | undefined;
  lastTurn: LastTurn | undefined;
  workLeft: WorkLeft;
};

const REASON_LIMIT = 200;
/** Claude Code may add a line to a session just after it has left it. */
export const LAST_WORDS_MS = 1000;

export async function outcomeOf(folder: SessionFolder, summary: SessionSummary): Promise<RunOutcome> {
  const unreadable = (reason: string): RunOutcome => ({
    outcome: 'failed',
    reason,
    since: summary.activeAt,
    branch: null,
    openTodos: 0,
  });
  if (summary.problem) return unreadable(summary.problem);
  try {
    const judged = judge(await gatherEvidence(folder, summary));
    return { ...judged, since: judged.since ?? summary.activeAt };
  } catch (error) {
    if (!hasCode(error, 'DAMAGED_FILE', 'NEWER_FORMAT', 'EACCES')) throw error;
    return unreadable(explain(error));
  }
}

export function judge(evidence: Evidence): RunOutcome {
  const { lastTurn, workLeft } = evidence;
  const [outcome, reason, since = lastTurn?.at] = whileUnderWay(evidence) ?? atRest(evidence);
  return {
    outcome,
    reason: shorten(oneLine(reason), REASON_LIMIT),
    since: since ?? null,
    branch: lastTurn?.branch && lastTurn.branch !== 'HEAD' ? lastTurn.branch : null,
    openTodos: workLeft.openTodos,
  };
}

type Verdict = [outcome: Outcome, reason: string, since?: string];

function whileUnderWay({ state, record, lastTurn }: Evidence): Verdict | undefined {
  // The final record of an earlier run says nothing about the process that has the session open now.
  const current = state === 'ended' || !record?.isFinal ? record : undefined;
  const phase = current?.phase;
  const isBusy = phase === 'working' || phase === 'stuck';
  const call = lastTurn?.end === 'mid-turn' && lastTurn.text;
  const doing = (isBusy && current?.reason) || (call ? `Running ${call}` : 'Waiting for the model.');
  if (state === 'needs-you')
    return current && phase === 'waiting' ? [phase, current.reason, current.since] : ['waiting', 'A dialog is open.'];
  // With no turn running, a run can still be busy with a subagent, or be about to try again.
  if (state !== 'ended' && current && isBusy) return [phase, doing, current.since];
  if (state === 'working') return ['working', doing];
  if (state !== 'ended') return undefined;
  if (current && (isBusy || phase === 'waiting')) {
    const was = phase === 'waiting' ? current.reason : doing;
    const lastSign = [current.writtenAt, lastTurn?.at ?? ''].sort().at(-1);
    return ['cut-off', `Died while ${was.charAt(0).toLowerCase()}${was.slice(1)}`, lastSign];
  }
  return !current && lastTurn?.end === 'mid-turn' ? ['cut-off', 'The transcript ends in mid-turn.'] : undefined;
}

function atRest({ record, lastTurn, workLeft }: Evidence): Verdict {
  if (record?.phase === 'failed') return ['failed', record.reason, record.since];
  if (record?.phase === 'stopped') return ['unfinished', record.reason, record.since];
  switch (lastTurn?.end) {
    case 'error':
      return ['failed', lastTurn.text];
    case 'interruption':
      return ['unfinished', 'You interrupted it.'];
    case 'mid-turn':
      return ['unfinished', 'Its last turn ended without a reply.'];
    default: {
      const lastWords = lastTurn ? endOfText(lastTurn.text, REASON_LIMIT) : 'Nothing was said.';
      return [workLeft.summary ? 'unfinished' : 'finished', lastWords];
    }
  }
}

async function gatherEvidence(folder: SessionFolder, { state, health, parts }: SessionSummary): Promise<Evidence> {
  let lastTurn = await lastTurnOf(folder);
  // A session that was just moved or cleared has said nothing under its new id.
  for (const part of lastTurn || parts.length === 1 ? [] : (await workUpTo(folder)).parts.toReversed())
    lastTurn ??= await lastTurnOf(part);
  // Loading the whole conversation is slow, and the headline of a closed session says whether that is needed.
  const mayHaveWork =
    state !== 'ended' || health === 'behind' || existsSync(folder.checkpoints) || (await readHeadline(folder)).hasTodos;
  const workLeft = mayHaveWork
    ? await workLeftIn(folder, await digestOfSession(folder))
    : { openTodos: 0, summary: undefined };
  return { state, record: await currentStanding(folder, lastTurn?.at), lastTurn, workLeft };
}

/** The supervisor's record, unless the conversation has gone on without us since it was written. */
export async function currentStanding(
  folder: SessionFolder,
  lastMessageAt: string | undefined,
): Promise<StandingRecord | undefined> {
  const record = await readStanding(folder);
  const allowedMs = record?.isFinal ? LAST_WORDS_MS : 2 * STANDING_REFRESH_MS;
  return record && Date.parse(lastMessageAt ?? '') - Date.parse(record.writtenAt) > allowedMs ? undefined : record;
}

async function lastTurnOf(folder: SessionFolder): Promise<LastTurn | undefined> {
  const original = (await findTranscript(folder.sessionId))?.path;
  let found = original ? await ifExists(readLastTurn(original)) : undefined;
  for (const copy of found ? [] : pathsOf(folder.transcript, (await readIndex(folder)).generations).reverse())
    found ??= await ifExists(readLastTurn(copy));
  return found;
}
