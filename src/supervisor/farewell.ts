import type { Run } from '../feature/run.ts';
import { recentTasks } from '../registry/recent.ts';
import { projectRoot } from '../system/fs/repository.ts';
import { printable } from '../system/text/plain.ts';
import { describeRunning } from '../tasks/exit-notice.ts';
import { TRANSCRIPT } from '../transcripts/health.ts';

/**
 * The launcher saves the rest and has its last words once Claude Code has exited. A supervisor that runs alone must do
 * both while the SessionEnd hook waits: after that it has no terminal, and its container may stop.
 */
export function finishBeforeExit({ events, messages, keepsHistory }: Run): void {
  const sessionIds = new Set<string | null>();
  events.on(TRANSCRIPT, {
    entered: ({ session }) => sessionIds.add(session.id),
    async sessionEnding({ session, isExit, reply }) {
      if (!isExit) return;
      if (keepsHistory) await session.transcript.snapshot('session-end');
      const survivors = recentTasks(projectRoot(session.cwd)).filter(
        ({ sessionId, status, kept, moved, stopRequested }) =>
          sessionIds.has(sessionId) && status === 'running' && kept && !moved && !stopRequested,
      );
      reply.notices.push(...messages.takeForExit());
      if (survivors.length > 0) reply.notices.push(printable(describeRunning(survivors)));
    },
  });
}
