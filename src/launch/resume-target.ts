import { existsSync } from 'node:fs';
import { resumeTarget } from '../claude/cli/arguments.ts';
import { processWithSession } from '../claude/cli/open-sessions.ts';
import { isUuid } from '../claude/session-id.ts';
import { listTranscripts, projectDirFor } from '../claude/transcript/files.ts';
import { isSessionName } from '../claude/transcript/names.ts';
import { loadSettings } from '../settings/load.ts';
import type { Settings } from '../settings/schema.ts';
import { findSavedSession, listSessionFolders } from '../store/sessions.ts';
import { indexPath } from '../store/transcript-index.ts';
import { SafeError } from '../system/errors.ts';
import { count } from '../system/text/format.ts';
import { recentSessions } from '../transcripts/recent-sessions.ts';

/** Shorter ones are more likely words for the picker to search. */
const START_OF_AN_ID = /^[0-9a-f]{4}[0-9a-f-]*$/i;

/** The arguments with the whole id of the session that `--resume` means. */
export async function withWholeId(args: string[], flags: Partial<Settings>): Promise<string[]> {
  const target = resumeTarget(args);
  if (!target || !START_OF_AN_ID.test(target.value)) return args;
  const { backupDir } = await loadSettings(flags, () => {});
  const matches = [...new Set((await listSessionFolders(backupDir)).map(({ sessionId }) => sessionId))].filter((id) =>
    id.toLowerCase().startsWith(target.value.toLowerCase()),
  );
  const [match] = matches;
  if (!match) return args;
  const here = await listTranscripts(projectDirFor(process.cwd()));
  if (
    !isUuid(target.value) &&
    (await isSessionName(
      target.value,
      here.map(({ path }) => path),
    ))
  )
    return args;
  if (matches.length > 1)
    throw new SafeError('AMBIGUOUS_SESSION', `Several sessions start with "${target.value}".`, {
      hint: `Give more of the id: ${matches.join(', ')}`,
    });
  return target.replaced(await afterMoves(backupDir, match));
}

/** A session that was moved and then left has no transcript of its own. */
async function afterMoves(backupDir: string, sessionId: string): Promise<string> {
  const passed = new Set([sessionId]);
  for (const id of passed) {
    const movedTo = (await findSavedSession(backupDir, id))[0]?.manifest?.movedTo;
    const [next] = movedTo ? await findSavedSession(backupDir, movedTo) : [];
    if (next && (existsSync(indexPath(next.folder)) || (await processWithSession(next.folder.sessionId))))
      passed.add(next.folder.sessionId);
  }
  return [...passed].at(-1) ?? sessionId;
}

/** What to say before Claude Code's picker opens. */
export async function missingFromPicker(backupDir: string, cwd: string): Promise<string[]> {
  const missing = (await recentSessions(backupDir, cwd)).filter(({ path }) => !path).length;
  const them = missing === 1 ? 'it' : 'them';
  return missing === 0
    ? []
    : [
        `${count(missing, 'session')} of this folder ${missing === 1 ? 'is' : 'are'} only in our backup, so the picker does not list ${them}. To bring ${them} back: claude-safe restore --all`,
      ];
}
