// Puts briefs into the outbox. Each is written again whenever it is given, since a rewind may have changed what is true.

import { CONTEXT_LIMIT } from '../claude/hooks/config.ts';
import type { BriefDelivery } from '../feature/live.ts';
import type { Run, Session } from '../feature/run.ts';
import type { Task } from '../registry/registry.ts';
import { addToJournal } from '../store/journal.ts';
import { TRANSCRIPT } from '../transcripts/health.ts';
import { type BriefOptions, renderBrief, renderFreshStart } from './brief.ts';
import { findMarkers, noteworthyTasks, type Observations, observe } from './observe.ts';

export const THE_BRIEF = 'the brief';

/** Leaves room for a short message to travel with the brief. */
export const BRIEF_LIMIT = CONTEXT_LIMIT - 500;

const STILL_READING = 'The transcript is still being read, so the latest requests and edits may be missing.';

type Offer = Omit<BriefOptions, 'limit'> &
  BriefDelivery & {
    /** What to wait for each time before the brief is written. */
    ready?(): Promise<unknown>;
  };

/** Whoever started Claude Code has limited its tools, so the agent is told nothing of other sessions. */
export function isConfined({ invocation }: Run): boolean {
  return invocation.reach !== 'project';
}

/** Returns what the brief would say now. */
export async function offerBrief(run: Run, session: Session, offer: Offer): Promise<Observations> {
  const { folder, cwd, transcript } = session;
  const look = async (): Promise<Observations & { isWhole: boolean }> => {
    const digest = await transcript.digest();
    return {
      ...(await observe({ folder, cwd, digest, markers: run.settings.markers, isConfined: isConfined(run) })),
      isWhole: digest.isWhole,
    };
  };
  const now = await look();
  // A brief that goes with the start of the context is given at once, so the first look serves it.
  const unused = offer.waitsForPrompt ? [] : [now];
  const write = async (): Promise<string | undefined> => {
    await offer.ready?.();
    const seen = unused.pop() ?? (await look());
    const notes = [...(offer.notes ?? []), ...(seen.isWhole ? [] : [STILL_READING])];
    const hasTools = run.invocation.reach !== 'nothing';
    return noteGiven(run, session, renderBrief(seen, { ...offer, notes, hasTools, limit: BRIEF_LIMIT }), seen.tasks);
  };
  const { waitsForPrompt, mayReachSubagent } = offer;
  run.live.outbox.setBrief(() => run.messages.guard(THE_BRIEF, write), { waitsForPrompt, mayReachSubagent });
  return now;
}

/** A context with no history gets only the background commands, the marker files and `pointer`. */
export function offerFreshStart(run: Run, session: Session, pointer: string | undefined): void {
  const { messages, settings } = run;
  const write = async (): Promise<string | undefined> => {
    const tasks = isConfined(run) ? [] : noteworthyTasks(session.cwd);
    const markers = (await messages.guard('marker files', () => findMarkers(settings.markers, session.cwd))) ?? [];
    const brief = renderFreshStart({ tasks, markers }, pointer, BRIEF_LIMIT);
    return brief && noteGiven(run, session, brief, tasks);
  };
  run.live.outbox.setBrief(() => messages.guard(THE_BRIEF, write));
}

async function noteGiven(run: Run, { folder, transcript }: Session, brief: string, tasks: Task[]): Promise<string> {
  run.log.debug({ length: brief.length }, 'a brief was given');
  const ended = tasks.filter((task) => task.status !== 'running' && !task.reported && brief.includes(task.id));
  await run.events.emit('commandsReported', { keys: ended.map(({ key }) => key) });
  // A fault of this folder is the transcript's too, and is told once.
  if (run.live.quirks.omitsBriefs && run.keepsHistory && transcript.exists)
    run.messages.later(TRANSCRIPT, () => addToJournal(folder, { kind: 'brief', detail: brief }, folder.briefs));
  return brief;
}
