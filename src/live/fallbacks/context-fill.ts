import { estimateCompactsAt } from '../../claude/cli/environment.ts';
import type { HookEvent } from '../../claude/hooks/events.ts';
import type { ContextFill } from '../../feature/live-events.ts';
import type { Session } from '../../feature/run.ts';

const READ_MS = 100;

/** Returns the function that says how full the context is. The module reports that with each tool call. */
export function measureContext(
  expectsModule: boolean,
): (event: HookEvent, session: Session) => Promise<ContextFill | undefined> {
  let reportedLimit: number | undefined;
  return async ({ context }, { transcript }) => {
    reportedLimit = context?.compactsAt ?? reportedLimit;
    // A release with the module comes with models whose limits we could only guess wrongly.
    if (context || (expectsModule && !reportedLimit)) return context;
    await transcript.catchUp(READ_MS);
    const tokens = transcript.contextTokens;
    return { tokens, compactsAt: reportedLimit ?? estimateCompactsAt(tokens) };
  };
}
