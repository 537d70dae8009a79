import type { HookReply } from '../claude/hooks/config.ts';
import type { HookEvent } from '../claude/hooks/events.ts';
import { readApiError } from '../claude/transcript/api-errors.ts';
import type { Session } from '../feature/run.ts';
import type { Fallbacks } from './fallbacks/choose.ts';
import type { Sign } from './observations.ts';
import type { Sources } from './sources.ts';

/** What features add to a hook's answer. All that is for the agent goes through the outbox instead. */
export type Answer = Pick<HookReply, 'instructions' | 'refusal'> & { notices: string[] };

/** Translates hooks into observations for the state, and into events for the features. */
export class HookMeaning {
  private readonly startedSubagents = new Set<string | undefined>();

  constructor(
    private readonly sources: Sources,
    private readonly fallbacks: Fallbacks,
  ) {}

  signsOf(event: HookEvent): Sign[] {
    const permissionMode = event.agentId ? undefined : event.permissionMode;
    return [{ kind: 'hook', permissionMode }, ...[this.signOf(event) ?? []].flat()];
  }

  private signOf(event: HookEvent): Sign | undefined {
    switch (event.kind) {
      case 'session-start':
        return { kind: 'context-started', isCompaction: event.source === 'compact' };
      case 'prompt':
        return event.agentId ? undefined : { kind: 'prompt', isRequest: event.request !== undefined };
      case 'turn-end': {
        const { error, errorKind, agentId, wasSentBack, scheduledJobs } = event;
        // Each try at a summary fails under an agent's id. Where the module can try again, it says when it has given up.
        if (agentId) return error && !this.fallbacks.expectsModule ? { kind: 'compaction-failed', error } : undefined;
        return {
          kind: 'stopping',
          error: error ? readApiError(error, { error: errorKind }) : undefined,
          wasSentBack,
          scheduledJobs,
        };
      }
      case 'dialog':
        return { kind: 'dialog-opened', call: { tool: event.tool, input: event.input } };
      case 'tool-end':
        return { kind: 'call-ended' };
      case 'pre-compact':
        return { kind: 'compaction-started', trigger: event.trigger };
      case 'subagent-start':
        if (event.agentType) this.startedSubagents.add(event.agentId);
        return undefined;
      case 'subagent-stop':
        // The helper that summarises ends like a subagent, but announces no start.
        return this.startedSubagents.has(event.agentId)
          ? undefined
          : { kind: 'summary-made', summary: event.lastMessage };
      default:
        return undefined;
    }
  }

  async announce(event: HookEvent, session: Session, reply: Answer): Promise<void> {
    const { run, outbox } = this.sources;
    const { events } = run;
    const { agentId, cwd } = event;
    switch (event.kind) {
      case 'session-start':
        // Newer releases say when the context that begins is a subagent's.
        if (agentId) return;
        outbox.startContext({ isCompaction: event.source === 'compact' });
        await events.emit('contextReset', { source: event.source, session });
        await events.emit('briefDue', { source: event.source, session, reply });
        return events.emit('contextReady', { source: event.source, session });
      case 'session-end':
        return events.emit('sessionEnding', { isClear: event.isClear, isExit: event.isExit, session, reply });
      case 'prompt':
        if (agentId) return;
        await events.emit('prompted', { request: event.request, cwd, session, reply });
        return this.reachAgent(event, session);
      case 'tool-start':
      case 'tool-end': {
        const call = { session, tool: event.tool, toolUseId: event.toolUseId, facts: event.facts, agentId, cwd };
        await events.emit(event.kind === 'tool-start' ? 'callStarting' : 'callEnded', call);
        if (event.kind === 'tool-start' || agentId) return;
        outbox.noteAnswer();
        return this.reachAgent(event, session);
      }
      case 'turn-end':
        if (agentId) return;
        outbox.noteAnswer();
        return events.emit('stopping', {
          session,
          error: event.error,
          lastMessage: event.lastMessage,
          waitsFor: event.waitsFor,
        });
      case 'pre-compact':
        await events.emit('compacting', { trigger: event.trigger, session });
        return events.emit('summaryDue', { trigger: event.trigger, session, reply });
      case 'subagent-start':
        if (agentId) await events.emit('subagentStarted', { agentId, type: event.agentType, session });
        return;
      case 'subagent-stop':
        if (agentId)
          await events.emit('subagentEnded', { agentId, type: event.agentType, report: event.lastMessage, session });
    }
  }

  private async reachAgent(event: HookEvent, session: Session): Promise<void> {
    const { run, tracker } = this.sources;
    const isPrompt = event.kind === 'prompt';
    // Only the module adds the context's fill, and it always names a subagent.
    const mayBeSubagent = !isPrompt && !event.context && tracker.state.subagents.length > 0;
    const context = await this.fallbacks.contextFill(event, session);
    await run.events.emit('reachingAgent', { session, isPrompt, mayBeSubagent, context });
  }
}
