import type { Run } from '../feature/run.ts';
import { warn } from '../system/text/stdio.ts';
import { type ReplicaConfig, replicaOf } from './config.ts';
import { REPLICA, Uploader } from './uploader.ts';
import { ReplicaWorker } from './worker.ts';

/** A longer wait at exit needs a word of explanation. */
const SILENT_WAIT_MS = 2000;

/** Keeps the replica up to date, if there is one. Returns the function to call once all else has been saved. */
export function replicate(run: Run): () => Promise<unknown> {
  const { settings, keepsHistory, events, messages, live, filesOffer, restart } = run;
  // Otherwise the agent would take its earlier edits for granted.
  if (filesOffer && !restart)
    live.outbox.tell(`This session was fetched from another machine, and the user has been told this: ${filesOffer}`);
  const config = keepsHistory ? configOf(settings, messages) : undefined;
  if (!config) return async () => {};
  const uploader = new Uploader(config.url, new ReplicaWorker(config), messages);
  events.on(REPLICA, {
    entered: ({ session }) => uploader.enter(session.folder),
    turnStarted: () => uploader.checkAgain(),
    snapshot: () => uploader.pushNow(),
    compactionEnded: () => uploader.pushNow(),
  });
  return () => messages.guard(REPLICA, () => finish(uploader));
}

function configOf(settings: Run['settings'], messages: Run['messages']): ReplicaConfig | undefined {
  try {
    return replicaOf(settings);
  } catch (error) {
    messages.fault(REPLICA, error);
    return undefined;
  }
}

async function finish(uploader: Uploader): Promise<void> {
  let giveUp = (): void => {};
  const interrupted = new Promise<void>((resolve) => {
    giveUp = resolve;
  });
  const notice = setTimeout(
    () => process.stderr.isTTY && warn('Sending the rest of the session to the replica. Ctrl-C skips that.'),
    SILENT_WAIT_MS,
  );
  process.on('SIGINT', giveUp);
  try {
    await uploader.finish(interrupted);
  } finally {
    clearTimeout(notice);
    process.off('SIGINT', giveUp);
  }
}
