import { otherProcessesWith } from '../claude/cli/other-processes.ts';
import { inProjectAround } from '../claude/project.ts';
import type { Run, Session } from '../feature/run.ts';
import { statusOf } from '../protocol/client.ts';
import { liveRuns } from '../store/runs.ts';
import { folderFor } from '../store/sessions.ts';
import { readStanding } from '../store/standing.ts';
import { oneLine, shorten } from '../system/text/plain.ts';

const PROTECTS = 'the notice about other runs';

/** Tells the user at once if their session is open twice, or if an unseen run in this project is waiting for them. */
export function mentionOtherRuns(run: Run): void {
  const { events, messages, invocation, restart } = run;
  events.on(PROTECTS, {
    async entered({ session, previous }) {
      const isBareLaunch = !previous && !restart && invocation.opens.kind === 'new' && !invocation.print;
      // The viewer that a move to the background leaves behind still names the session.
      if (run.isBackground) return;
      const line = isBareLaunch ? await aboutWaitingRuns(run) : await aboutSecondCopy(run, session);
      if (line) messages.tell(line);
    },
  });
}

async function aboutSecondCopy(run: Run, { id }: Session): Promise<string | undefined> {
  const other = (await liveRuns(id)).find(({ runId }) => runId !== run.id);
  const pid = other?.claude?.pid ?? (await otherProcessesWith(id, (await run.claude.identity)?.pid))[0];
  if (!other && !pid) return undefined;
  const advice = other?.isJoinable
    ? `To join that one, exit and run: claude-safe --resume ${id.slice(0, 8)}`
    : 'Exit one of the two.';
  return `This session is also open in another Claude Code${pid ? ` (pid ${pid})` : ''}, and neither sees what the other does. ${advice}`;
}

async function aboutWaitingRuns({ id, cwd, settings }: Run): Promise<string | undefined> {
  const isHere = inProjectAround(cwd);
  const waiting: { sessionId: string; reason: string }[] = [];
  for (const other of await liveRuns()) {
    const { runId, isJoinable, sessionId } = other;
    if (runId === id || !isJoinable || !sessionId || !isHere(other.cwd)) continue;
    const standing = await readStanding(await folderFor(settings.backupDir, sessionId));
    const needsUser = standing && ['waiting', 'stuck', 'failed'].includes(standing.phase);
    if (needsUser && (await statusOf(other))?.isUnseen) waiting.push({ sessionId, reason: standing.reason });
  }
  const [first, ...others] = waiting;
  if (!first) return undefined;
  const more = others.length > 0 ? `, and so ${others.length > 1 ? 'do' : 'does'} ${others.length} more` : '';
  return `A run in this project has no terminal and needs you${more} (${shorten(oneLine(first.reason), 80)}). To join it: claude-safe --resume ${first.sessionId.slice(0, 8)}`;
}
