import type { HookEvent } from '../../claude/hooks/events.ts';
import { findTranscript } from '../../claude/transcript/files.ts';
import type { Sources } from '../sources.ts';

/** Returns the function that drops the hooks of sessions that are never used, and supplies a start that we missed. */
export function mendHookOrder({ run, sessions }: Sources): (event: HookEvent) => Promise<HookEvent[]> {
  // In a stream of JSON we do without the first hook, which would be printed before Claude Code's own first line.
  // So does the plugin that all sessions share, and its module cannot always stand in.
  let mayMissStart = run.invocation.outputFormat === 'stream-json' || run.usesSharedPlugin === true;
  let startedSession: string | undefined;

  async function isAboutUnusedSession(event: HookEvent): Promise<boolean> {
    // On a resume, old releases also announce a new session.
    if (event.kind === 'session-start') return event.source === 'startup' && run.invocation.opens.kind !== 'new';
    // A resume that fails, or is cut short, ends a session that never began.
    const isOtherSessionEnding = event.kind === 'session-end' && event.sessionId !== sessions.current?.id;
    return isOtherSessionEnding && !(await findTranscript(event.sessionId));
  }

  /** Agent view starts a session that may never be used, so one that we did not launch counts only once it has something to keep. */
  async function isStillEmpty(event: HookEvent): Promise<boolean> {
    if (!run.isAlone || sessions.current || event.kind === 'prompt') return false;
    const isMoved = event.kind === 'session-start' && event.source === 'fork' && (await sessions.findOrigin(event));
    const isEmpty = !isMoved && !(await findTranscript(event.sessionId));
    mayMissStart ||= isEmpty;
    return isEmpty;
  }

  return async (event) => {
    if ((await isAboutUnusedSession(event)) || (await isStillEmpty(event))) return [];
    const needsStart = mayMissStart && event.kind === 'prompt' && event.sessionId !== startedSession;
    const source = run.invocation.opens.kind === 'new' && !startedSession ? 'startup' : 'resume';
    if (event.kind === 'session-start' || event.kind === 'prompt') startedSession = event.sessionId;
    return needsStart ? [{ ...event, kind: 'session-start', name: 'SessionStart', source }, event] : [event];
  };
}
