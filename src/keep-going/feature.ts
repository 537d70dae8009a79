import type { Events } from '../feature/events.ts';
import type { Run, Session } from '../feature/run.ts';
import { addToJournal } from '../store/journal.ts';
import type { Ending } from './ending.ts';
import { watchEnding } from './ending.ts';
import { watchPending } from './pending.ts';
import { watchUnattended } from './unattended.ts';

/** Keeps the journal, and with --keep-going looks after the run. Returns the function that says how it ended. */
export function followRun(run: Run): () => Promise<Ending> {
  const { events, answers, settings, restart } = run;
  const pending = watchPending(run);
  const endingOf = watchEnding(run, pending);
  let current: Session | undefined;
  let hasMoved = false;
  let ending: Promise<Ending> | undefined;
  const end = (): Promise<Ending> => (ending ??= endingOf(hasMoved ? undefined : current));
  const note = async (entry: Events['happened']): Promise<unknown> =>
    current && run.keepsHistory && addToJournal(current.folder, entry);
  let isClearing = false;

  if (settings.keepGoing) watchUnattended(run, pending);
  answers.quit = () => {
    run.claude.quit();
    return {};
  };
  events.on('the journal', {
    happened: note,
    sessionEnding({ isClear }) {
      isClearing = isClear;
    },
    entered({ session, previous }) {
      current = session;
      hasMoved = false;
      return note(
        restart && !previous ? { kind: 'restart', detail: `Claude Code ${restart.cause}.` } : { kind: 'start' },
      );
    },
    moved() {
      hasMoved = true;
      return note({ kind: 'end', reason: 'moved' });
    },
    async left({ isLast }) {
      if (hasMoved) return;
      if (!isLast) return note({ kind: 'end', reason: isClearing ? 'cleared' : 'exit' });
      const { reason, cause } = await end();
      return note({ kind: 'end', reason, detail: `Claude Code ${cause}.` });
    },
  });
  return end;
}
