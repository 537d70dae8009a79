import type { Run, Session } from '../feature/run.ts';
import { statIfExists } from '../system/fs/stamp.ts';
import { Reminders } from './reminders.ts';

/** A longer silence within a turn is a dialog left open, not work. */
const LONGEST_GAP_MS = 10 * 60_000;

/** Measures the work since the last checkpoint, and passes each reminder on to the agent. */
export function remindToCheckpoint({ events, live, settings, keepsHistory, invocation }: Run): void {
  if (!keepsHistory || invocation.reach === 'nothing') return;
  let reminders = new Reminders(settings);
  let checkpointAt: number | undefined;
  let lastWorkAt = Date.now();

  function noteWork({ folder }: Session): void {
    reminders.noteWork(Math.min(Date.now() - lastWorkAt, LONGEST_GAP_MS));
    lastWorkAt = Date.now();
    // The tool and the command both write this file, from processes of their own.
    const writtenAt = statIfExists(folder.checkpoint)?.mtimeMs;
    if (writtenAt !== checkpointAt) reminders.noteCheckpoint();
    checkpointAt = writtenAt;
  }

  events.on('reminders', {
    entered() {
      reminders = new Reminders(settings);
    },
    contextReset: () => reminders.noteReset(),
    turnStarted() {
      lastWorkAt = Date.now();
    },
    prompted: ({ session }) => noteWork(session),
    stopping: ({ session }) => noteWork(session),
    callEnded({ session, facts }) {
      noteWork(session);
      for (const fact of facts) if (fact.kind === 'file-changed') reminders.noteFile(fact.path);
    },
    reachingAgent({ mayBeSubagent, context }) {
      if (mayBeSubagent) return;
      if (context) reminders.noteContext(context.tokens, context.compactsAt);
      const reminder = reminders.take();
      if (reminder) live.outbox.tell(reminder);
    },
  });
}
