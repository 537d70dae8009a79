import { openSessions } from '../claude/cli/open-sessions.ts';
import { closeLink, readLink } from './link.ts';

/** Turns `enable` off, and resolves to the number of open sessions for which the link has to stay a while. */
export async function disable(): Promise<number> {
  const link = readLink();
  const loadedBefore = link.kind === 'closing' ? link.since : Number.POSITIVE_INFINITY;
  const open = [...(await openSessions()).values()].filter(({ startedAt = 0 }) => startedAt < loadedBefore);
  closeLink(open.length > 0);
  return readLink().kind === 'closing' ? open.length : 0;
}

/** Removes what `disable` had to leave, once the last session that needed it has ended. */
export async function finishDisabling(): Promise<void> {
  if (readLink().kind === 'closing') await disable();
}
