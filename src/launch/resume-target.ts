import { resumeTarget } from '../claude/cli/arguments.ts';
import { processWithSession } from '../claude/cli/open-sessions.ts';
import { isUuid } from '../claude/session-id.ts';
import { listTranscripts, projectDirFor } from '../claude/transcript/files.ts';
import { isSessionName } from '../claude/transcript/names.ts';
import { loadSettings } from '../settings/load.ts';
import type { Settings } from '../settings/schema.ts';
import { folderFor, listSessionFolders } from '../store/sessions.ts';
import { latestPartOf, workUpTo } from '../store/work.ts';
import { hasCode, SafeError } from '../system/errors.ts';
import { count } from '../system/text/format.ts';
import { hasMessages, recentSessions } from '../transcripts/recent-sessions.ts';
import { findSweptByName } from './named-session.ts';

/** Fewer than four hex digits are more likely a word for Claude Code's picker to search for. */
const START_OF_AN_ID = /^[0-9a-f]{4}[0-9a-f-]*$/i;

/**
 * Claude Code accepts only a whole id after `--resume`, so this replaces the start of an id by the whole one. It
 * does the same for the name of a session that Claude Code has lost, which is then restored like any other.
 */
export async function withWholeId(args: string[], flags: Partial<Settings>): Promise<string[]> {
  const target = resumeTarget(args);
  if (!target) return args;
  const settings = await loadSettings(flags, () => {});
  const { backupDir } = settings;
  const named = isUuid(target.value) ? undefined : await findSweptByName(target.value, backupDir, process.cwd());
  if (named) return target.replaced(await afterMoves(backupDir, named));
  if (!START_OF_AN_ID.test(target.value)) return args;
  const matches = await backedUpIds(backupDir, target.value);
  if (matches.length === 0 && !settings.replica) return args;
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
  if (settings.replica)
    await (await import('./from-replica.ts')).fetchBeforeResume(matches[0] ?? target.value, settings);
  const [match] = matches.length > 0 ? matches : await backedUpIds(backupDir, target.value);
  return match ? target.replaced(await afterMoves(backupDir, match)) : args;
}

async function backedUpIds(backupDir: string, start: string): Promise<string[]> {
  const ids = new Set((await listSessionFolders(backupDir)).map(({ sessionId }) => sessionId));
  return [...ids].filter((id) => id.toLowerCase().startsWith(start.toLowerCase()));
}

/** A session gets a new id when it moves to the background. This gives the latest of its ids that can be resumed. */
async function afterMoves(backupDir: string, sessionId: string): Promise<string> {
  const { parts } = await workUpTo(await latestPartOf(await folderFor(backupDir, sessionId), 'moves'), 'moves');
  try {
    for (const folder of parts.length > 1 ? parts.toReversed() : [])
      if ((await processWithSession(folder.sessionId)) || (await hasMessages(folder))) return folder.sessionId;
  } catch (error) {
    // A backup that we cannot read must not stop the resume that was asked for.
    if (!hasCode(error, 'DAMAGED_FILE', 'NEWER_FORMAT')) throw error;
  }
  return sessionId;
}

/** Claude Code's picker lists only the transcripts that it still has. This gives the notice about the others. */
export async function missingFromPicker(backupDir: string, cwd: string): Promise<string[]> {
  const missing = (await recentSessions(backupDir, cwd)).filter(({ path }) => !path).length;
  const them = missing === 1 ? 'it' : 'them';
  return missing === 0
    ? []
    : [
        `${count(missing, 'session')} of this folder ${missing === 1 ? 'is' : 'are'} only in our backup, so the picker does not list ${them}. To bring ${them} back: claude-safe restore --all`,
      ];
}
