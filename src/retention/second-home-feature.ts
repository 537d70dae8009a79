import { inProjectAround } from '../claude/project.ts';
import type { Run } from '../feature/run.ts';
import { forgetReturn, needsSecondHome, secondHomeOf, updateSecondHome } from '../store/second-home.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { stampOf } from '../system/fs/stamp.ts';
import { repeat } from '../system/repeat.ts';
import { count } from '../system/text/format.ts';
import { sessionsLostWithClaudeDir } from './returned.ts';

const SECOND_HOME = 'the backups, if ~/.claude is deleted';
/** A file that is linked already grows in both places at once, so this only bounds the wait of a new one. */
const LOOK_EVERY_MS = 1000;

/** Keeps the second home of the open session's folder up to date, and says when it has saved sessions from a deletion. */
export function keepSecondHome(run: Run): { finish(): Promise<void> } {
  const { events, messages, settings, keepsHistory } = run;
  const folders = new Map<string, SessionFolder>();
  let linkedStamps = '';

  async function update(): Promise<void> {
    for (const folder of folders.values()) await updateSecondHome(folder);
  }

  async function updateIfChanged(): Promise<void> {
    const stamps = [...folders.values()].flatMap(placesThatChange).map(stampOf).join();
    if (stamps === linkedStamps) return;
    await update();
    linkedStamps = stamps;
  }

  if (!keepsHistory) return { async finish() {} };
  if (needsSecondHome(settings.backupDir)) messages.later(SECOND_HOME, () => offerRestore(run));
  events.on(SECOND_HOME, { entered: ({ session: { folder } }) => folders.set(folder.path, folder) });
  const stop = repeat(LOOK_EVERY_MS, () => messages.guard(SECOND_HOME, updateIfChanged));
  return {
    async finish() {
      stop();
      await messages.guard(SECOND_HOME, update);
    },
  };
}

/** Each write to a session's folder is followed by a new entry in one of these. The last shows a deleted data folder. */
function placesThatChange(folder: SessionFolder): string[] {
  const records = ['states', 'losses', 'memory'].map((kind) => `${folder.path}/files/${kind}`);
  return [folder.path, folder.transcript, ...records, secondHomeOf(folder)];
}

async function offerRestore({ settings, cwd, messages, invocation }: Run): Promise<void> {
  const everywhere = await sessionsLostWithClaudeDir(settings.backupDir);
  if (everywhere.length === 0) return;
  const isHere = inProjectAround(cwd);
  const lost = everywhere.filter((session) => isHere(session.cwd));
  if (lost.length === 0) return;
  messages.tell(
    `Claude Code's folder was deleted, but our backups of ${count(lost.length, 'session')} of this project outlived it. To get them back: claude-safe restore --all`,
    { alsoAtExit: true },
  );
  // Nobody may read what a script's run prints, so the next launch says it again.
  if (!invocation.print) for (const { folder } of lost) await forgetReturn(folder);
}
