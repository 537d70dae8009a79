import type { ResetRequest } from '../feature/events.ts';
import type { Compaction } from '../feature/live.ts';
import type { Run, Session } from '../feature/run.ts';
import type { Snapshot } from '../store/transcript-index.ts';
import { abbreviateHome } from '../system/fs/paths.ts';
import { count, formatBytes } from '../system/text/format.ts';
import { waitUntil, withTimeout } from '../system/time.ts';
import type { Observations } from './observe.ts';
import { offerBrief, THE_BRIEF } from './offer.ts';
import { callUserHook } from './user-hook-payload.ts';
import { findUserHook } from './user-hooks.ts';
import { workLeftIn } from './work-left.ts';

/** How long a prompt or a tool's result waits for work that follows the summary. Our hook gives up after 8 s. */
const LATE_WORK_MS = 5000;
/** Claude Code writes a summary into the transcript within this time after the compaction's last hook. */
const RECORDING_MS = 1000;

const NOT_FOR_SUBAGENTS = 'This brief is about the main conversation. It changes nothing for a subagent.';

/** Runs the user's hooks around each compaction, offers the brief after it, and says whether any work is left. */
export function briefAfterCompactions(run: Run, agentRequest: () => ResetRequest | undefined): void {
  const { events, live, messages } = run;
  let snapshot: Snapshot | undefined;
  let preserve: string | undefined;
  /** Work that has to wait until the summary is in the main transcript, and that work once it has begun. */
  let onRecorded: ((summary: string) => Promise<unknown>) | undefined;
  let lateWork: Promise<unknown> | undefined;

  const isRecorded = (): boolean =>
    live.state.compaction?.phase === 'recorded' || !!live.state.compaction?.isErrorTheSummary;
  const awaitRecord = (): Promise<boolean> => waitUntil(() => live.refresh().then(isRecorded), RECORDING_MS);

  async function offer(session: Session, notices: string[]): Promise<void> {
    await session.transcript.catchUp();
    const { compaction, subagents, openCalls, isTurnRunning, queued } = live.state;
    const { trigger = 'auto', summary } = compaction ?? {};
    const mayReachSubagent = subagents.length > 0;
    const callHook = (text: string): Promise<string | undefined> =>
      callUserHook(run, 'post-context-compact', session, { trigger, summary: text });
    const brief = { occasion: 'after a compaction', notes: mayReachSubagent ? [NOT_FOR_SUBAGENTS] : [], preserve };

    // A subagent's compaction fires the same hooks, and must not be handed the main conversation's next action.
    const isMainWaiting = openCalls.size > 0 || !isTurnRunning;
    if (!isRecorded() && trigger === 'auto' && mayReachSubagent && isMainWaiting) {
      onRecorded = async (recorded) => {
        const seen = await offerBrief(run, session, {
          ...brief,
          hookText: await callHook(recorded),
          waitsForPrompt: true,
        });
        messages.tell(describeSaved(snapshot, seen));
      };
      return;
    }
    if (summary === undefined && findUserHook('post-context-compact'))
      onRecorded = (recorded) => callHook(recorded).then((text) => text && live.outbox.tell(text));
    const hookText = summary === undefined ? undefined : await callHook(summary);
    // The user may have rewound before their own /compact, which shows only in the compaction's record. The brief can
    // wait for that, unless a turn is going to start with no prompt.
    const isUsersOwn = trigger === 'manual' && !agentRequest() && !run.invocation.print;
    const waitsForPrompt = isUsersOwn && !isRecorded() && queued.length === 0;
    const ready = waitsForPrompt ? awaitRecord : undefined;
    const seen = await offerBrief(run, session, { ...brief, hookText, mayReachSubagent, waitsForPrompt, ready });
    notices.push(describeSaved(snapshot, seen));
  }

  async function finish({ summary }: Compaction, { transcript, folder }: Session): Promise<void> {
    if (summary === undefined) return;
    const work = onRecorded;
    onRecorded = undefined;
    if (work) lateWork = messages.guard(THE_BRIEF, () => work(summary));
    const digest = await transcript.digest();
    const isUnfinished = (await workLeftIn(folder, digest)).summary !== undefined;
    await lateWork;
    await events.emit('assessed', { isUnfinished, isCalledOff: digest.calledOffBy !== undefined });
  }

  events.on(THE_BRIEF, {
    compacting() {
      snapshot = onRecorded = undefined;
      preserve = agentRequest()?.preserve;
    },
    snapshot(taken) {
      snapshot = taken.snapshot;
    },
    summaryDue: ({ trigger, session }) => callUserHook(run, 'pre-context-compact', session, { trigger }),
    briefDue: ({ source, session, reply }) => source === 'compact' && offer(session, reply.notices),
    compactionEnded: ({ compaction, session }) => isRecorded() && finish(compaction, session),
    async reachingAgent({ isPrompt }) {
      if (onRecorded) await (isPrompt && live.state.compaction?.trigger === 'manual' ? awaitRecord() : live.refresh());
      if (lateWork) await withTimeout(LATE_WORK_MS, lateWork);
    },
  });
}

function describeSaved(snapshot: Snapshot | undefined, { reports, tasks, folder, cwd }: Observations): string {
  const running = tasks.filter(({ status }) => status === 'running').length;
  const where = abbreviateHome(folder.path.replace(`${cwd}/`, () => './'));
  return [
    snapshot
      ? `Saved snapshot ${snapshot.id} (${formatBytes(snapshot.bytes)})${reports.length > 0 ? '' : ` in ${where}`}.`
      : 'No snapshot was saved.',
    ...(reports.length > 0 ? [`Backed up ${count(reports.length, 'subagent report')} to ${where}.`] : []),
    ...(running > 0 ? [`${count(running, 'background command')} running.`] : []),
  ].join(' ');
}
