import { CONTEXT_LIMIT, carriesContext, carriesNotice, type HookReply } from '../claude/hooks/config.ts';
import { type HookEvent, parseHookEvent } from '../claude/hooks/events.ts';
import type { Message } from '../protocol/server.ts';
import { SafeError } from '../system/errors.ts';
import { parseJson } from '../system/fs/json-file.ts';
import { shorten } from '../system/text/plain.ts';
import type { Part, Run } from './run.ts';
import type { Sessions } from './sessions.ts';

/** Takes each hook's payload to every part, and gathers the answer. */
export class Hooks {
  /** How often each event has fired, for `status`. */
  readonly heard: Record<string, number> = {};
  lastHeardAt: string | undefined;
  private claudePid: string | undefined;

  constructor(
    private readonly run: Run,
    private readonly sessions: Sessions,
    private readonly parts: Part[],
    private readonly onFirst: () => void,
  ) {}

  async dispatch({ body, query }: Message, canShowNotice: boolean): Promise<HookReply & { name: string }> {
    const event = parseHookEvent(parseJson(body));
    if (!event) throw new SafeError('BAD_MESSAGE', 'This is not the payload of a hook that we use.');
    const { name } = event;
    // A teammate's or a background session's process inherits our plugin and our socket, but is not this run.
    const pid = query.get('pid') || undefined;
    this.claudePid ??= pid;
    if (pid && pid !== this.claudePid) return { name };
    if (!this.lastHeardAt) this.onFirst();
    this.lastHeardAt = new Date().toISOString();
    this.heard[name] = (this.heard[name] ?? 0) + 1;
    this.run.log.debug({ event: name, sessionId: event.sessionId, agentId: event.agentId }, 'hook');
    return { name, ...this.compose(event, await this.ask(event), canShowNotice) };
  }

  private async ask(event: HookEvent): Promise<HookReply[]> {
    const session = await this.sessions.follow(event, event.kind === 'session-start');
    const replies: HookReply[] = [];
    for (const part of this.parts)
      replies.push((await this.run.messages.guard(part.protects, () => part.onHook?.(event, session))) ?? {});
    return replies;
  }

  private compose(event: HookEvent, replies: HookReply[], canShowNotice: boolean): HookReply {
    const { messages, invocation } = this.run;
    const all = (field: keyof HookReply): string[] => replies.flatMap((reply) => reply[field] ?? []);
    // Under -p nobody sees a hook's message, so ours wait for stderr.
    const showsNotice = canShowNotice && carriesNotice(event.name) && !invocation.print && !event.agentId;
    const reachesAgent = carriesContext(event.name) && !event.agentId;
    const notices = showsNotice ? [...all('notice'), ...messages.takeForUser()] : [];
    const context = reachesAgent
      ? [...all('context'), ...messages.takeForAgent().map((text) => `claude-safe: ${text}`)]
      : [];
    return {
      notice: notices.map((line) => `claude-safe: ${line}`).join('\n'),
      context: shorten(context.join('\n\n'), CONTEXT_LIMIT),
      instructions: all('instructions').join('\n'),
    };
  }
}
