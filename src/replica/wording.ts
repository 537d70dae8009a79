// What the launcher, the supervisor and the commands all have to say about a replica.

import { formatAge, formatBytes } from '../system/text/format.ts';
import type { Lag } from './backlog.ts';

export function describeFork(sessionId: string, otherBranches: string[]): string {
  const id = sessionId.slice(0, 8);
  return `The replica holds another branch of session ${id}, as happens when two machines go on from the same point. Both are kept, and this machine stays on its own. To switch, exit and run: claude-safe replica pull ${id} --branch ${otherBranches[0]}`;
}

export function describeBehind(sessionId: string): string {
  const id = sessionId.slice(0, 8);
  return `Session ${id} was continued on another machine. To go on from there, exit and run: claude-safe --resume ${id}`;
}

export function describeLag({ state, behindBytes, sentAt, error }: Lag): string {
  const when = sentAt ? `, last sent ${formatAge(sentAt)}` : '';
  const lag = {
    current: `up to date${when}`,
    behind: `${formatBytes(behindBytes)} behind${when}`,
    unsent: `${formatBytes(behindBytes)} not sent yet`,
  }[state];
  return error ? `${lag}. ${error}` : lag;
}

/** For after the user has dropped text here, which immutable segments cannot follow. */
export function describeOldText(sessionIds: string[]): string {
  const commands = sessionIds.map((id) => `\n  claude-safe replica rm ${id}`).join('');
  return `The replica still holds the old text. To delete it there:${commands}`;
}
