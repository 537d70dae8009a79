import { statSync } from 'node:fs';
import pLimit from 'p-limit';
import { agentIdOf, listSideFiles } from '../claude/transcript/side-files.ts';
import type { AgentFact } from '../claude/transcript/subagent-facts.ts';
import type { Events } from '../feature/events.ts';
import type { Run, Session } from '../feature/run.ts';
import { AgentList } from '../reports/agent-list.ts';
import { composeReports, readAgents } from '../reports/collect.ts';
import { recoverReports } from '../reports/recover.ts';
import { saveReports } from '../reports/saved.ts';
import { savedHistory } from '../store/history.ts';
import { readManifest } from '../store/manifest.ts';
import { readIndex } from '../store/transcript-index.ts';

const PROTECTS = "subagents' reports";
/** The most subagents whose reports a resume waits for. */
const FEW = 20;

/**
 * Saves a subagent's report when a hook or the transcript shows that it has ended. The text comes from its transcript.
 */
export class SubagentReports {
  private readonly oneAtATime = pLimit(1);
  private agentList = new AgentList();
  /** The subagents with new facts since their reports were last saved. */
  private changed = new Set<string>();
  private running = new Set<string>();
  private isSaveQueued = false;
  /** Sessions that a clear ended while subagents of theirs ran on. */
  private readonly unfinished: Session[] = [];

  constructor(private readonly run: Run) {
    run.events.on(PROTECTS, {
      entered: ({ session }) => this.enter(session),
      // Claude Code's own helpers have no type, unless the session has one.
      subagentStarted: ({ agentId, type }) =>
        type && this.learn({ agentId, type, status: 'running' }, new Date().toISOString()),
      subagentEnded: (subagent) => this.onEnded(subagent),
      contextReset: ({ source, session }) =>
        source === 'resume' && run.settings.backupOnComplete && this.onResume(session),
      snapshot: ({ session }) => run.settings.backupOnCompact && this.save(session, 'all'),
      step: (line) => this.onStep(line),
      left: ({ session, isLast }) => this.leave(session, isLast),
    });
  }

  private get isEnabled(): boolean {
    return this.run.settings.enabled && this.run.keepsHistory;
  }

  private async enter(session: Session): Promise<void> {
    const running = this.agentList.all().filter(({ status }) => status === 'running');
    this.agentList = new AgentList();
    this.changed = new Set();
    this.running = new Set(running.flatMap(({ agentId }) => agentId ?? []));
    for (const agent of running) this.agentList.add({ ...agent, toolUseId: undefined }, agent.statusAt);
    for (const { taskId, description, runId } of (await readManifest(session.folder))?.tasks ?? [])
      this.agentList.add({ agentId: taskId, description, runId });
  }

  /** A crash may have left reports unsaved, or saved as running. The brief should list them, so a few are waited for. */
  private async onResume(session: Session): Promise<void> {
    const tasks = (await readManifest(session.folder))?.tasks ?? [];
    const ended = new Set(tasks.flatMap(({ taskId, status }) => (status === 'running' ? [] : taskId)));
    const agents = listSideFiles(session.transcript.path).flatMap(({ name }) => agentIdOf(name) ?? []);
    const unsaved = agents.filter((id) => !ended.has(id)).length;
    const save = (): Promise<void> => this.save(session, 'all');
    if (agents.length <= FEW || (unsaved > 0 && unsaved <= FEW)) await save();
    else if (unsaved > 0) this.run.messages.later(PROTECTS, save);
  }

  private async onEnded({ agentId, type, report, session }: Events['subagentEnded']): Promise<void> {
    if (!type || !this.agentList.get(agentId)) return;
    this.learn({ agentId, type, status: 'completed', report }, new Date().toISOString());
    if (this.run.settings.backupOnComplete) await this.save(session, 'finished');
  }

  private onStep({ step: { entries, subagents, at }, isNew, session }: Events['step']): void {
    const { settings, messages, hooksOffBy } = this.run;
    const hasEnded = subagents.filter((fact) => this.learn(fact, at) && fact.status).length > 0;
    const missedCompaction = hooksOffBy && settings.backupOnCompact && entries.some(({ kind }) => kind === 'boundary');
    if (isNew && missedCompaction) void messages.guard(PROTECTS, () => this.save(session, 'all'));
    if (!isNew || !hasEnded || !settings.backupOnComplete || this.isSaveQueued) return;
    this.isSaveQueued = true;
    void messages.guard(PROTECTS, () => this.save(session, 'finished'));
  }

  private async leave(session: Session, isLast: boolean): Promise<void> {
    await this.save(session, 'all', { isOver: isLast });
    if (!isLast && this.running.size > 0 && this.isEnabled) this.unfinished.push(session);
    if (!isLast) return;
    for (const { folder, transcript } of this.unfinished) {
      await transcript.copy();
      await saveReports(folder, await recoverReports(folder, transcript.path));
    }
  }

  /** True if the fact concerned a subagent. */
  private learn(fact: AgentFact, at: string | undefined): boolean {
    const agent = this.agentList.add(fact, at);
    const id = agent?.agentId ?? agent?.toolUseId;
    if (id) this.changed.add(id);
    const before = this.running.size;
    if (agent?.agentId) this.running[agent.status === 'running' ? 'add' : 'delete'](agent.agentId);
    if (this.running.size !== before) void this.run.events.emit('subagents', { running: [...this.running] });
    return agent !== undefined;
  }

  private save({ folder, transcript }: Session, which: 'finished' | 'all', { isOver = false } = {}): Promise<void> {
    const { agentList, changed } = this;
    return this.oneAtATime(async () => {
      this.isSaveQueued = false;
      if (!this.isEnabled) return;
      if (!isOver) await Promise.all([transcript.copy(), transcript.catchUp()]);
      const { side } = savedHistory(folder, await readIndex(folder));
      const wanted = new Set(
        [...changed].filter((id) => which === 'all' || (agentList.get(id)?.status ?? 'running') !== 'running'),
      );
      if (which === 'all') {
        const saved = new Map((await readManifest(folder))?.tasks.map((task) => [task.taskId, task]));
        for (const [name, paths] of side) {
          const id = agentIdOf(name);
          const savedAt = Date.parse(saved.get(id ?? '')?.backedUpAt ?? '') || 0;
          if (id && paths.some((path) => statSync(path).mtimeMs >= savedAt)) wanted.add(id);
        }
        for (const task of saved.values()) if (task.status === 'running') wanted.add(task.taskId);
        // A workflow's record can be written after its notice.
        for (const { agentId, runId, status } of agentList.all()) if (agentId && runId && status) wanted.add(agentId);
      }
      for (const id of wanted) changed.delete(id);
      const isWanted = (id: string): boolean => wanted.has(id);
      try {
        const works = await readAgents(side, agentList, isWanted);
        await saveReports(
          folder,
          composeReports(agentList, works, { liveSince: isOver ? undefined : this.run.startedAt, isWanted }),
        );
      } catch (error) {
        for (const id of wanted) changed.add(id);
        throw error;
      }
    });
  }
}
