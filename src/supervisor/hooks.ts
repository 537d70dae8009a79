import type { HookReply } from '../claude/hooks/config.ts';
import { CONTEXT_LIMIT, carriesContext, carriesNotice, formatHookReply } from '../claude/hooks/config.ts';
import type { HookEvent } from '../claude/hooks/events.ts';
import { parseHookEvent } from '../claude/hooks/events.ts';
import { findTranscript } from '../claude/transcript/files.ts';
import type { Reply } from '../feature/events.ts';
import type { Run } from '../feature/run.ts';
import type { Caller } from '../protocol/server.ts';
import { SafeError } from '../system/errors.ts';
import { parseJson } from '../system/fs/json-file.ts';
import { shorten } from '../system/text/plain.ts';
import type { Sessions } from './sessions.ts';

/** Takes each hook's payload through its three stages, and words the answer. */
export class Hooks {
  private claudePid: number | undefined;
  private isStartMissed: boolean;

  constructor(
    private readonly run: Run,
    private readonly sessions: Sessions,
  ) {
    this.isStartMissed = run.invocation.outputFormat === 'stream-json';
    run.answers.hook = async (body, caller) => {
      const event = parse(body);
      return formatHookReply(event.name, await this.dispatch(event, caller, true));
    };
    run.answers['module/event'] = (body, caller) => this.dispatch(parse(body), caller, false);
  }

  private async dispatch(event: HookEvent, { pid, gone }: Caller, canShowNotice: boolean): Promise<HookReply> {
    // Another process may inherit our socket. The owner's file tells its hooks that they need a supervisor of their own.
    if (pid && !this.claudePid && !this.run.isBackground)
      await this.run.messages.guard('our hooks and tools', () => this.run.files.publish('owner', `${pid}\n`));
    this.claudePid ??= pid;
    if (pid && pid !== this.claudePid) return {};
    this.run.log.debug({ event: event.name, sessionId: event.sessionId, agentId: event.agentId }, 'hook');
    // On a resume, old versions also announce a new session, which they never use.
    if (event.kind === 'session-start' && event.source === 'startup' && this.run.invocation.opens.kind !== 'new')
      return {};
    if ((await this.endsUnusedSession(event)) || (await this.isStillEmpty(event))) return {};
    const session = await this.sessions.followHook(event);
    const reply: Reply = { context: [], notices: [] };
    for (const each of [...this.missedStart(event), event]) {
      const { brief } = reply;
      await this.run.events.emit('hook', { event: each, session });
      await this.run.events.emit('answer', { event: each, session, reply });
      await this.run.events.emit('answered', { event: each, session });
      reply.brief ??= brief;
    }
    if (reply.brief) this.run.log.debug({ event: event.name, length: reply.brief.length }, 'a brief was given');
    // What waits to be said must not go to a caller that has given up.
    return gone.aborted ? {} : this.compose(event, reply, canShowNotice);
  }

  /** A resume that fails, or is cut short, ends a session that never began. */
  private async endsUnusedSession({ kind, sessionId }: HookEvent): Promise<boolean> {
    return kind === 'session-end' && sessionId !== this.sessions.current?.id && !(await findTranscript(sessionId));
  }

  /** Agent view starts a session that may never be used, so a background one counts only once it has something to keep. */
  private async isStillEmpty(event: HookEvent): Promise<boolean> {
    if (!this.run.isBackground || this.sessions.current || event.kind === 'prompt') return false;
    const isMoved =
      event.kind === 'session-start' && event.source === 'fork' && (await this.sessions.findOrigin(event));
    const isEmpty = !isMoved && !(await findTranscript(event.sessionId));
    this.isStartMissed ||= isEmpty;
    return isEmpty;
  }

  /** In a stream of JSON we do without the first hook, which would be printed before Claude Code's own first line. */
  private missedStart(event: HookEvent): HookEvent[] {
    const isMissed = event.kind === 'prompt' && this.isStartMissed;
    if (event.kind === 'session-start' || event.kind === 'prompt') this.isStartMissed = false;
    const source = this.run.invocation.opens.kind === 'new' ? 'startup' : 'resume';
    return isMissed ? [{ ...event, kind: 'session-start', name: 'SessionStart', source }] : [];
  }

  private compose(event: HookEvent, reply: Reply, canShowNotice: boolean): HookReply {
    const { messages, invocation } = this.run;
    // Under -p nobody sees a hook's message, so ours wait for stderr.
    const showsNotice = canShowNotice && carriesNotice(event.name) && !invocation.print && !event.agentId;
    const reachesAgent = carriesContext(event.name) && !event.agentId;
    const notices = showsNotice ? [...reply.notices, ...messages.takeForUser()] : [];
    const context = reachesAgent ? [reply.brief ?? [], reply.context, messages.takeForAgent().map(signed)].flat() : [];
    return {
      notice: notices.map(signed).join('\n'),
      context: shorten(context.join('\n\n'), CONTEXT_LIMIT),
      instructions: reply.instructions,
      refusal: reply.refusal,
    };
  }
}

function parse(body: string): HookEvent {
  const event = parseHookEvent(parseJson(body));
  if (!event) throw new SafeError('BAD_MESSAGE', 'This is not the payload of a hook that we use.');
  return event;
}

function signed(line: string): string {
  return `claude-safe: ${line}`;
}
