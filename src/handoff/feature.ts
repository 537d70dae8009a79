import { CONTEXT_LIMIT } from '../claude/hooks/config.ts';
import type { Trigger } from '../claude/hooks/events.ts';
import type { Step } from '../claude/transcript/steps.ts';
import type { Events, Reply, ResetRequest } from '../feature/events.ts';
import type { Run, Session } from '../feature/run.ts';
import { addToJournal } from '../store/journal.ts';
import { readManifest, updateManifest } from '../store/manifest.ts';
import { folderFor } from '../store/sessions.ts';
import type { Snapshot } from '../store/transcript-index.ts';
import { digestOfSession } from '../store/transcript-reader.ts';
import { explain } from '../system/errors.ts';
import { abbreviateHome } from '../system/fs/paths.ts';
import { count, formatBytes } from '../system/text/format.ts';
import { head } from '../system/text/plain.ts';
import { waitUntil, withTimeout } from '../system/time.ts';
import { type Task, updateTask } from '../tasks/registry.ts';
import { TRANSCRIPT } from '../transcripts/health.ts';
import type { BriefOptions } from './brief.ts';
import { renderBrief, renderFreshStart } from './brief.ts';
import { inheritCheckpoint, readCheckpoint } from './checkpoint.ts';
import { isFinished } from './checkpoint-input.ts';
import { BriefDelivery } from './delivery.ts';
import { findMarkers, noteworthyTasks, type Observations, observe } from './observe.ts';
import { noticeOfUnfinishedWork } from './unfinished.ts';
import { callForUser, callUserHook } from './user-hook-payload.ts';
import { findUserHook } from './user-hooks.ts';

/** Leaves room for a short message to travel with the brief. */
const BRIEF_LIMIT = CONTEXT_LIMIT - 500;

const PROTECTS = 'the brief';
/** How long a prompt or a tool's result waits for what follows a summary. Our hook gives up after 8 s. */
const LATE_MS = 5000;
const RECORDING_MS = 1000;

type Extra = Pick<BriefOptions, 'notes' | 'hookText' | 'preserve'>;

/** The latest compaction, from its first hook on. */
type Compaction = {
  trigger: Trigger;
  startedAt: string;
  snapshot?: Snapshot;
  preserve?: string;
  /** Only newer versions show the summary to a hook before it is in the transcript. */
  summary?: string;
  isRecorded?: boolean;
  /** What is left to do once it is. */
  onRecorded?(summary: string): Promise<void>;
};

/** Injects the brief whenever a context begins, and runs the user's hooks around a reset. */
export class Briefs {
  private compaction: Compaction = { trigger: 'auto', startedAt: '' };
  private lateWork: Promise<unknown> | undefined;
  private readonly delivery = new BriefDelivery();
  private previous: Session | undefined;
  private request: ResetRequest | undefined;
  private readonly started = new Set<string | undefined>();
  private hasSubagents = false;
  private isTurnRunning = false;

  constructor(private readonly run: Run) {
    run.events.on(PROTECTS, {
      entered: ({ previous }) => {
        this.previous = previous;
      },
      subagents: ({ running }) => {
        this.hasSubagents = running.length > 0;
      },
      turn: ({ isRunning }) => {
        this.isTurnRunning = isRunning;
      },
      reset: ({ request }) => {
        this.request = request;
      },
      snapshot: ({ snapshot }) => {
        this.compaction.snapshot = snapshot;
      },
      hook: ({ event }) => {
        if (event.kind === 'pre-compact')
          this.compaction = {
            trigger: event.trigger,
            startedAt: new Date().toISOString(),
            preserve: this.request?.preserve,
          };
        if (event.kind === 'subagent-start' && event.agentType) this.started.add(event.agentId);
        // The summariser ends like a subagent, but announces no start.
        if (event.kind === 'subagent-stop' && !this.started.has(event.agentId))
          this.compaction.summary = event.lastMessage;
      },
      needsUser: (call) =>
        callForUser(call, run.settings).catch((error: unknown) =>
          run.messages.tell(explain(error), { alsoAtExit: true }),
        ),
      answer: async (hook) => {
        await this.answer(hook);
        const { brief } = hook.reply;
        if (!brief || run.moduleReportsTools || !run.keepsHistory || !hook.session.transcript.exists) return;
        const { folder } = hook.session;
        // A fault of this folder is the transcript's too, and is told once.
        run.messages.later(TRANSCRIPT, () => addToJournal(folder, { kind: 'brief', detail: brief }, folder.briefs));
      },
      step: ({ step, isNew, session }) => isNew && this.onStep(step, session),
    });
  }

  private async answer({ event, session, reply }: Events['answer']): Promise<void> {
    if (event.kind === 'pre-compact')
      await callUserHook(this.run, 'pre-context-compact', session, { trigger: event.trigger });
    if ((event.kind === 'prompt' || event.kind === 'tool-end') && !event.agentId) {
      const { compaction } = this;
      const isRecorded = (): Promise<boolean> =>
        session.transcript.catchUp(RECORDING_MS).then(() => !compaction.onRecorded || event.kind !== 'prompt');
      if (compaction.onRecorded) await waitUntil(isRecorded, compaction.trigger === 'manual' ? RECORDING_MS : 0);
      if (this.lateWork) await withTimeout(LATE_MS, this.lateWork);
      reply.brief = await this.delivery.takeDue();
    }
    if (event.kind !== 'session-start') return;
    this.delivery.reset();
    if (event.source === 'compact') return this.afterCompaction(session, reply);
    if (event.source === 'clear') reply.brief = await this.afterClear(session);
    else if (event.source !== 'startup') reply.brief = await this.afterResume(session);
    else
      reply.brief = await this.freshStart(
        session,
        await this.run.messages.guard(PROTECTS, () => noticeOfUnfinishedWork(session.folder, session.cwd)),
      );
  }

  private async onStep({ entries, at = '' }: Step, session: Session): Promise<void> {
    this.delivery.noteEntries(entries);
    const summary = entries.find((entry) => entry.kind === 'summary');
    // An earlier one is another terminal's, read late.
    if (!summary || at < this.compaction.startedAt) return;
    const { onRecorded } = this.compaction;
    Object.assign(this.compaction, {
      isRecorded: true,
      onRecorded: undefined,
      summary: this.compaction.summary ?? summary.text,
    });
    if (onRecorded) this.lateWork = this.run.messages.guard(PROTECTS, () => onRecorded(summary.text));
    const digest = await session.transcript.digest();
    const checkpoint = await readCheckpoint(session.folder, digest);
    const isUnfinished = digest.todos.length > 0 || (checkpoint !== undefined && !isFinished(checkpoint));
    await this.lateWork;
    await this.run.events.emit('assessed', { isUnfinished, isCalledOff: digest.calledOffBy !== undefined });
  }

  private async afterCompaction(session: Session, reply: Reply): Promise<void> {
    const { compaction, hasSubagents, delivery } = this;
    const { transcript } = session;
    await transcript.catchUp();
    const { trigger, summary, preserve } = compaction;
    const callHook = (text: string): Promise<string | undefined> =>
      callUserHook(this.run, 'post-context-compact', session, { trigger, summary: text });
    const notes = hasSubagents ? ['This brief is about the main conversation. It changes nothing for a subagent.'] : [];
    const build = (hookText?: string) => this.build(session, 'after a compaction', { notes, hookText, preserve });

    // A subagent's compaction fires the same hooks, and must not be handed the main conversation's next action.
    if (
      !compaction.isRecorded &&
      trigger === 'auto' &&
      hasSubagents &&
      (transcript.hasOpenCalls || !this.isTurnRunning)
    ) {
      compaction.onRecorded = async (recorded) => {
        const { brief, seen } = await build(await callHook(summary ?? recorded));
        delivery.owe(async () => brief);
        this.run.messages.tell(describeSaved(compaction.snapshot, seen));
      };
      return;
    }
    if (summary === undefined && findUserHook('post-context-compact')) {
      compaction.onRecorded = async (recorded) => {
        const text = await callHook(recorded);
        if (text) this.run.messages.tellAgent(text);
      };
    }
    const hookText = summary === undefined ? undefined : await callHook(summary);
    const { brief, seen } = await build(hookText);
    reply.notices.push(describeSaved(compaction.snapshot, seen));
    if (!compaction.isRecorded && trigger === 'manual' && !this.request && !this.run.invocation.print) {
      // The user may have rewound, which shows only in the compaction's own record. No turn starts before a prompt.
      delivery.owe(async () => {
        await waitUntil(() => transcript.catchUp().then(() => compaction.isRecorded === true), RECORDING_MS);
        return (await build(hookText)).brief;
      });
      return;
    }
    reply.brief = brief;
    if (!hasSubagents) delivery.expect(brief);
  }

  private async afterClear(session: Session): Promise<string | undefined> {
    const { previous, request } = this;
    const clearedByAgent = request?.clear === true;
    const before = await previous?.transcript.digest();
    await this.run.messages.guard(PROTECTS, async () => {
      if (!previous || !before) return;
      await updateManifest(
        session.folder,
        (manifest) => void Object.assign(manifest, { clearedFrom: previous.id, clearedByAgent }),
      );
      if (clearedByAgent) await inheritCheckpoint(session.folder, await readCheckpoint(previous.folder, before));
    });
    const facts = { trigger: clearedByAgent ? 'agent' : 'manual', summary: '' };
    const hookText = await callUserHook(this.run, 'post-context-clear', session, facts, previous);
    if (!clearedByAgent) {
      const pointer =
        before?.requests.length &&
        `The conversation before /clear is saved in ${previous?.folder.path}. The recall tool searches it.`;
      return this.freshStart(session, head([pointer, hookText].filter(Boolean).join('\n'), BRIEF_LIMIT / 2));
    }
    return (
      await this.build(session, 'after the clear that the agent asked for', { preserve: request.preserve, hookText })
    ).brief;
  }

  private async afterResume(session: Session): Promise<string> {
    const { forkOf, messages, settings, restart } = this.run;
    await messages.guard(PROTECTS, async () => {
      const originalId = (this.previous ? undefined : forkOf) ?? (await readManifest(session.folder))?.movedFrom;
      if (!originalId) return;
      const original = await folderFor(settings.backupDir, originalId);
      await inheritCheckpoint(session.folder, await readCheckpoint(original, await digestOfSession(original)));
    });
    const notes =
      restart && !this.previous ? [`Claude Code ${restart.cause}, and was started again.`, ...restart.notes] : [];
    return (await this.build(session, 'on resuming this session', { notes })).brief;
  }

  private async freshStart({ cwd }: Session, pointer: string | undefined): Promise<string | undefined> {
    const tasks = noteworthyTasks(cwd);
    const markers =
      (await this.run.messages.guard('marker files', () => findMarkers(this.run.settings.markers, cwd))) ?? [];
    const brief = renderFreshStart({ tasks, markers }, pointer, BRIEF_LIMIT);
    await this.markReported(tasks, brief);
    return brief || undefined;
  }

  private async build(
    { folder, cwd, transcript }: Session,
    occasion: string,
    extra: Extra,
  ): Promise<{ brief: string; seen: Observations }> {
    const digest = await transcript.digest();
    const seen = await observe({ folder, cwd, digest, markers: this.run.settings.markers });
    const notes = [
      ...(extra.notes ?? []),
      ...(digest.isWhole
        ? []
        : ['The transcript is still being read, so the latest requests and edits may be missing.']),
    ];
    const brief = renderBrief(seen, { ...extra, notes, occasion, limit: BRIEF_LIMIT });
    await this.markReported(seen.tasks, brief);
    return { brief, seen };
  }

  private async markReported(tasks: Task[], brief: string): Promise<void> {
    const news = tasks.filter((task) => task.status !== 'running' && !task.reported && brief.includes(task.id));
    const changes = { reported: true, reportedAt: new Date().toISOString() };
    await this.run.messages.guard('background commands', () =>
      Promise.all(news.map(({ key }) => updateTask(key, () => changes))),
    );
  }
}

function describeSaved(snapshot: Snapshot | undefined, { reports, tasks, folder, cwd }: Observations): string {
  const running = tasks.filter(({ status }) => status === 'running').length;
  const where = abbreviateHome(folder.path.replace(`${cwd}/`, () => './'));
  return [
    snapshot
      ? `Saved snapshot ${snapshot.id} (${formatBytes(snapshot.bytes)})${reports.length > 0 ? '' : ` in ${where}`}.`
      : 'No snapshot was saved.',
    ...(reports.length > 0 ? [`Backed up ${count(reports.length, 'task output')} to ${where}.`] : []),
    ...(running > 0 ? [`${count(running, 'background command')} running.`] : []),
  ].join(' ');
}
