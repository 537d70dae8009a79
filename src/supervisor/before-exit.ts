import type { Run } from '../feature/run.ts';
import { recentTasks } from '../registry/recent.ts';
import { projectRoot } from '../system/fs/repository.ts';
import { printable } from '../system/text/plain.ts';
import { describeRunning } from '../tasks/exit-notice.ts';
import { TRANSCRIPT } from '../transcripts/health.ts';

/**
 * The launcher takes the last snapshot and prints its notices after Claude Code has exited. A supervisor with no launcher
 * must do both while the SessionEnd hook waits: it has no terminal to print to, and its container may stop at the exit.
 */
export function finishBeforeExit({ events, messages, keepsHistory }: Run): void {
  const sessionIds = new Set<string | null>();
  events.on(TRANSCRIPT, {
    entered: ({ session }) => sessionIds.add(session.id),
    async sessionEnding({ session, isExit, reply }) {
      if (!isExit) return;
      if (keepsHistory) await session.transcript.snapshot('session-end');
      const stillRunning = recentTasks(projectRoot(session.cwd)).filter(
        ({ sessionId, status, kept, moved, stopRequested }) =>
          sessionIds.has(sessionId) && status === 'running' && kept && !moved && !stopRequested,
      );
      reply.notices.push(...messages.takeForExit());
      if (stillRunning.length > 0) reply.notices.push(printable(describeRunning(stillRunning)));
    },
  });
}
