import { readNote } from '../claude/cli/open-sessions.ts';
import { BEAT_MS, repeat } from '../system/repeat.ts';
import { OBSERVING, type Sources } from './sources.ts';

/** Follows the file in which newer releases publish what they are doing. It is there with hooks off too. */
export function watchNote({ run, tracker }: Sources): { read(): Promise<void>; finish(): Promise<void> } {
  // A note outlives a crash, and its pid is used again. One from before the launch is therefore not ours.
  const notBefore = run.isAlone ? 0 : Date.parse(run.startedAt);
  let latest = '';

  async function read(): Promise<void> {
    const pid = (await run.claude.identity)?.pid;
    await run.messages.guard(OBSERVING, () => {
      const note = pid ? readNote(pid) : undefined;
      if (!note?.status || !note.statusUpdatedAt || note.statusUpdatedAt < notBefore) return;
      const { status, waitingFor, cwd: folder, statusUpdatedAt: at } = note;
      const seen = { kind: 'note', status, waitingFor, folder, at } as const;
      if (latest === JSON.stringify(seen)) return;
      latest = JSON.stringify(seen);
      tracker.observe(seen);
    });
  }

  const stop = repeat(BEAT_MS, read);
  return {
    read,
    finish() {
      stop();
      return read();
    },
  };
}
