import { CONTEXT_LIMIT, carriesContext, type HookReply } from '../../claude/hooks/config.ts';
import type { HookEvent, Trigger } from '../../claude/hooks/events.ts';
import type { Entry } from '../../claude/transcript/entries.ts';
import { BRIEF_MARK, renderBrief, renderFreshStart } from '../../handoff/brief.ts';
import { inheritCheckpoint } from '../../handoff/checkpoint.ts';
import { findMarkers, noteworthyTasks, type Observations, observe } from '../../handoff/observe.ts';
import { findUserHook } from '../../handoff/user-hooks.ts';
import { updateManifest } from '../../store/manifest.ts';
import { folderFor } from '../../store/sessions.ts';
import type { Snapshot } from '../../store/transcript-index.ts';
import { abbreviateHome } from '../../system/fs/paths.ts';
import { count, formatBytes } from '../../system/text/format.ts';
import { type Task, updateTask } from '../../tasks/registry.ts';
import type { Part, Run, Session } from '../run.ts';
import type { Sessions } from '../sessions.ts';
import type { ReportsPart } from './reports.ts';
import type { ResetsPart } from './resets.ts';
import type { SnapshotsPart } from './snapshots.ts';
import { callUserHook } from './user-hooks.ts';

/** Leaves room for a short message to travel with the brief. */
const BRIEF_LIMIT = CONTEXT_LIMIT - 500;

type Others = { sessions: Sessions; snapshots: SnapshotsPart; reports: ReportsPart; resets: ResetsPart };

/** Injects the brief whenever a context begins, and runs the user's hooks around a reset. */
export class BriefsPart implements Part {
  readonly protects = 'the brief';
  private trigger: Trigger = 'auto';
  /** Only newer versions show the summary to a hook before the brief is due. */
  private summary: string | undefined;
  /** What is left to do once the summary is in the transcript. */
  private onSummary: ((summary: string) => Promise<void>) | undefined;
  private lateHook: Promise<unknown> | undefined;
  /** The brief that was last injected, until the transcript shows that it arrived. */
  private unconfirmed: { brief: string; isRecorded: boolean; isOverdue: boolean } | undefined;

  constructor(
    private readonly run: Run,
    private readonly others: Others,
  ) {}

  async onHook(event: HookEvent, session: Session): Promise<HookReply | undefined> {
    if (event.kind === 'subagent-stop' && !event.agentType) this.summary = event.lastMessage;
    if (event.kind === 'pre-compact') {
      [this.trigger, this.summary, this.onSummary] = [event.trigger, undefined, undefined];
      await callUserHook(this.run, 'pre-context-compact', session, { trigger: event.trigger });
    }
    if (event.kind === 'prompt' || event.kind === 'tool-end') {
      // What the user's hook returns late still goes out with the first answer that can carry it.
      if (this.onSummary) await session.transcript.catchUp();
      await this.lateHook;
    }
    if (event.kind !== 'session-start')
      return this.unconfirmed?.isOverdue && carriesContext(event.name) && !event.agentId ? this.resend() : undefined;
    this.unconfirmed = undefined;
    if (event.source === 'compact') return this.afterCompaction(session);
    if (event.source === 'clear') return this.afterClear(session);
    if (event.source === 'startup' && this.run.invocation.opens.kind === 'new')
      return this.freshStart(session, undefined);
    return event.source === 'startup' ? undefined : this.afterResume(session);
  }

  read(entries: Entry[], { isNew }: { isNew: boolean }): void {
    for (const entry of isNew ? entries : []) {
      const { onSummary, unconfirmed } = this;
      if (entry.kind === 'summary' && onSummary) {
        this.onSummary = undefined;
        this.lateHook = this.run.messages.guard(this.protects, () => onSummary(entry.text));
      }
      if (!unconfirmed) continue;
      // Versions that record no attachments give us nothing to check.
      if (entry.kind === 'attachment') unconfirmed.isRecorded = true;
      if (entry.kind === 'attachment' && entry.hookContext.includes(BRIEF_MARK)) this.unconfirmed = undefined;
      if (entry.kind === 'reply' || entry.kind === 'tool-call') unconfirmed.isOverdue = unconfirmed.isRecorded;
    }
  }

  private resend(): HookReply {
    const context = this.unconfirmed?.brief;
    this.unconfirmed = undefined;
    return { context };
  }

  private async afterCompaction(session: Session): Promise<HookReply> {
    const { reports, resets } = this.others;
    // A subagent's compaction fires the same hooks, and must not be handed the main conversation's next action.
    const seemsSubagents =
      this.trigger === 'auto' && reports.hasRunningAgents && (session.transcript.hasOpenCalls || !resets.isBusy);
    if (!seemsSubagents) return this.briefAfterCompaction(session);
    this.onSummary = async (summary) => {
      this.summary = summary;
      const { context = '', notice = '' } = await this.briefAfterCompaction(session);
      this.unconfirmed = { brief: context, isRecorded: true, isOverdue: true };
      this.run.messages.tell(notice);
    };
    return {};
  }

  private async briefAfterCompaction(session: Session): Promise<HookReply> {
    const { snapshots, reports } = this.others;
    const callHook = (summary: string): Promise<string | undefined> =>
      callUserHook(this.run, 'post-context-compact', session, { trigger: this.trigger, summary });
    const hookText = this.summary === undefined ? undefined : await callHook(this.summary);
    if (this.summary === undefined && findUserHook('post-context-compact')) {
      this.onSummary = async (summary) => {
        const text = await callHook(summary);
        if (text) this.run.messages.tellAgent(text);
      };
    }
    const notes = reports.hasRunningAgents
      ? ['This brief is about the main conversation. It changes nothing for a subagent.']
      : [];
    const { brief, seen } = await this.build(session, 'after a compaction', { notes, hookText });
    if (!reports.hasRunningAgents) this.unconfirmed = { brief, isRecorded: false, isOverdue: false };
    return { context: brief, notice: describeSaved(snapshots.latest, seen) };
  }

  private async afterClear(session: Session): Promise<HookReply> {
    const { messages } = this.run;
    const { previous } = this.others.sessions;
    const { request } = this.others.resets;
    const clearedByAgent = request?.clear === true;
    await messages.guard(this.protects, async () => {
      if (!previous) return;
      await updateManifest(
        session.folder,
        (manifest) => void Object.assign(manifest, { clearedFrom: previous.id, clearedByAgent }),
      );
      if (clearedByAgent) await inheritCheckpoint(session.folder, previous.folder);
    });
    const hookText = await callUserHook(
      this.run,
      'post-context-clear',
      session,
      { trigger: clearedByAgent ? 'agent' : 'manual', summary: '' },
      previous,
    );
    if (!clearedByAgent) {
      const pointer =
        previous?.transcript.digest.firstRequest &&
        `The conversation before /clear is saved in ${previous.folder.path}. The recall tool searches it.`;
      return this.freshStart(
        session,
        [pointer, hookText]
          .filter(Boolean)
          .join('\n')
          .slice(0, BRIEF_LIMIT / 2),
      );
    }
    const notes = request.preserve ? [`Kept at the agent's request: ${request.preserve}`] : [];
    return {
      context: (await this.build(session, 'after the clear that the agent asked for', { notes, hookText })).brief,
    };
  }

  private async afterResume(session: Session): Promise<HookReply> {
    const { forkOf, messages, settings } = this.run;
    if (forkOf && !this.others.sessions.previous)
      await messages.guard(this.protects, async () =>
        inheritCheckpoint(session.folder, await folderFor(settings.backupDir, forkOf)),
      );
    return { context: (await this.build(session, 'on resuming this session', {})).brief };
  }

  private async freshStart({ cwd }: Session, pointer: string | undefined): Promise<HookReply> {
    const tasks = noteworthyTasks(cwd);
    const markers =
      (await this.run.messages.guard('marker files', () => findMarkers(this.run.settings.markers, cwd))) ?? [];
    const context = renderFreshStart({ tasks, markers }, pointer, BRIEF_LIMIT);
    this.markReported(tasks, context);
    return { context: context || undefined };
  }

  private async build(
    session: Session,
    occasion: string,
    extra: { notes?: string[]; hookText?: string },
  ): Promise<{ brief: string; seen: Observations }> {
    const { folder, cwd, transcript } = session;
    const isRead = await transcript.catchUp();
    const seen = await observe({ folder, cwd, digest: transcript.digest, markers: this.run.settings.markers });
    const notes = [
      ...(extra.notes ?? []),
      ...(isRead ? [] : ['The transcript is still being read, so the latest requests and edits may be missing.']),
    ];
    const brief = renderBrief(seen, { ...extra, notes, occasion, limit: BRIEF_LIMIT });
    this.markReported(seen.tasks, brief);
    return { brief, seen };
  }

  private markReported(tasks: Task[], brief: string): void {
    for (const { key } of tasks.filter(
      (task) => task.status !== 'running' && !task.reported && brief.includes(task.id),
    )) {
      void this.run.messages.guard('background commands', () => updateTask(key, () => ({ reported: true })));
    }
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
