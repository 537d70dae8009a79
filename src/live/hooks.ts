import type { HookReply } from '../claude/hooks/config.ts';
import { carriesContext, carriesNotice, formatHookReply } from '../claude/hooks/config.ts';
import type { HookEvent } from '../claude/hooks/events.ts';
import { parseHookEvent } from '../claude/hooks/events.ts';
import type { Caller } from '../protocol/server.ts';
import { SafeError } from '../system/errors.ts';
import { parseJson } from '../system/fs/json-file.ts';
import type { Fallbacks } from './fallbacks/choose.ts';
import { type Answer, HookMeaning } from './hook-meaning.ts';
import type { Carrier } from './outbox.ts';
import { OBSERVING, type Sources } from './sources.ts';

/** Time to read what a turn has added to the transcript, but not for the first read of a huge one. */
const RECENT_LINES_MS = 100;

/** Takes each hook's payload, lets the state and the features have it, and words the answer. */
export function answerHooks(sources: Sources, fallbacks: Fallbacks): void {
  const { run, sessions, tracker, outbox, hookListeners } = sources;
  const meaning = new HookMeaning(sources, fallbacks);
  let claudePid: number | undefined;

  run.answers.hook = async (body, caller) => {
    const event = parse(body);
    return formatHookReply(event.name, await replyTo(event, caller, true));
  };
  run.answers['module/event'] = (body, caller) => replyTo(parse(body), caller, false);

  async function replyTo(event: HookEvent, { pid, gone }: Caller, canShowNotice: boolean): Promise<HookReply> {
    if (!(await isFromOurClaude(pid))) return {};
    run.log.debug({ event: event.name, sessionId: event.sessionId, agentId: event.agentId }, 'hook');
    const answer: Answer = { notices: [] };
    const hooks = await fallbacks.hooksMeantBy(event);
    let carrier: Carrier = event.kind === 'session-start' ? 'start' : 'turn';
    for (const hook of hooks) {
      const listening = hookListeners.map((listen) =>
        run.messages.guard(OBSERVING, () => listen(hook), String(listen)),
      );
      const session = await sessions.follow(hook, hook.kind === 'session-start' || hook.kind === 'prompt');
      await Promise.all(listening);
      // The outbox has to know what became of the last prompt, and whether this one followed a rewind.
      if (carriesContext(hook.name) && !outbox.isEmpty) await session.transcript.catchUp(RECENT_LINES_MS);
      // Newer releases run a prompt's hooks as soon as it is typed, even if it then waits in the queue.
      if (hook.kind === 'prompt' && !tracker.state.isTurnRunning) carrier = 'prompt';
      tracker.observe(...meaning.signsOf(hook));
      await meaning.announce(hook, session, answer);
    }
    if (hooks.length === 0 || event.agentId) return { instructions: answer.instructions };
    const context = carriesContext(event.name) && !answer.refusal ? await outbox.take(carrier, gone) : '';
    // What waits to be said must not go to a caller that has given up.
    const showsNotices = canShowNotice && carriesNotice(event.name) && !run.invocation.print && !gone.aborted;
    const exitNotices = event.kind === 'session-end' ? answer.notices : [];
    const notices = showsNotices ? [...answer.notices, ...run.messages.takeForUser()] : exitNotices;
    return { ...answer, context, notice: notices.map((line) => `claude-safe: ${line}`).join('\n') };
  }

  /** Another process may inherit our socket. The owner's file tells its hooks that they need a supervisor of their own. */
  async function isFromOurClaude(pid: number | undefined): Promise<boolean> {
    const { messages, files, isAlone } = run;
    if (pid && !claudePid && !isAlone)
      await messages.guard('our hooks and tools', () => files.publish('owner', `${pid}\n`));
    claudePid ??= pid;
    return !pid || pid === claudePid;
  }
}

function parse(body: string): HookEvent {
  const event = parseHookEvent(parseJson(body));
  if (!event) throw new SafeError('BAD_MESSAGE', 'This is not the payload of a hook that we use.');
  return event;
}
