import type { Events } from '../feature/events.ts';
import type { Run, Session } from '../feature/run.ts';
import { addToJournal } from '../store/journal.ts';
import type { Standing } from '../store/standing.ts';
import { repeat } from '../system/repeat.ts';
import type { Ending } from './ending.ts';
import { EndingWatch } from './ending.ts';
import { watchLaunch } from './launch-record.ts';
import { mentionOtherRuns } from './other-runs.ts';
import { Recorder } from './recorder.ts';
import { Watch } from './watch.ts';

const POLL_MS = 1000;
const THE_RECORD = 'the record of how this run stands';

/**
 * Keeps the journal and the record of how the run stands, and with --keep-going looks after the run. Returns the
 * function that says how it ended.
 */
export function followRun(given: Run): () => Promise<Ending> {
  const endingWatch = new EndingWatch(given);
  function quit(): void {
    endingWatch.wasToldToQuit = true;
    given.claude.quit();
  }
  const run: Run = { ...given, claude: { ...given.claude, quit } };
  const { events, messages, restart } = run;
  const watch = new Watch(run);
  const launch = watchLaunch(run, watch.wakeUp);
  const recorder = new Recorder(run);
  /** Undefined before the first session, between two, and after a move to the background. */
  let current: Session | undefined;
  let isClearing = false;

  async function note(entry: Events['happened'], session = current): Promise<void> {
    if (session && run.keepsHistory) await addToJournal(session.folder, entry);
  }

  function save(): void {
    const session = current;
    const read = () => ({ standing: watch.standing, launch: launch.current() });
    if (session) messages.later(THE_RECORD, () => recorder.save(session, read));
  }

  async function saveLast(session: Session, standing: Standing): Promise<void> {
    const last = { standing: { ...standing, isFinal: true }, launch: launch.current() };
    await messages.guard(THE_RECORD, () => recorder.save(session, () => last));
  }

  /** The process goes on, but not in this session. */
  async function leaveSession(reason: 'moved' | 'cleared' | 'exit'): Promise<void> {
    const session = current;
    current = undefined;
    if (!session) return;
    await saveLast(session, { phase: 'idle', reason: '', since: new Date().toISOString() });
    await note({ kind: 'end', reason }, session);
  }

  async function finish(session: Session): Promise<void> {
    const how = await endingWatch.how();
    await watch.lookLast(session, how, endingWatch.wasToldToQuit);
    await saveLast(session, watch.standing);
    await note({ kind: 'end', reason: how.reason, detail: `Claude Code ${how.cause}.` });
  }

  let hasEnded = false;
  const stop = repeat(POLL_MS, async () => {
    await messages.guard('keeping the run going', () => watch.look(current));
    if (!hasEnded) save();
  });
  void run.claude.ended.then(() => {
    hasEnded = true;
    stop();
  });
  mentionOtherRuns(run);
  run.answers.quit = quit;
  events.on('the journal', {
    happened: (entry) => note(entry),
    changed: () => hasEnded || save(),
    step: () => recorder.noteTranscriptGrew(),
    stateLost: () => recorder.noteStateLost(),
    sessionEnding({ isClear }) {
      isClearing = isClear;
    },
    entered({ session, previous }) {
      current = session;
      save();
      const isRestart = restart !== undefined && !previous;
      return note(isRestart ? { kind: 'restart', detail: `Claude Code ${restart.cause}.` } : { kind: 'start' });
    },
    moved: () => leaveSession('moved'),
    left: ({ isLast }) => (isLast ? current && finish(current) : leaveSession(isClearing ? 'cleared' : 'exit')),
  });
  return () => endingWatch.gather(current, launch, watch);
}
