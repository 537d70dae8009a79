import { existsSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { findTranscript, listTranscripts, projectDirFor } from '../claude/transcript/files.ts';
import { liveRuns } from '../store/runs.ts';
import { type SessionFolder, sessionFolder } from '../store/session-folder.ts';
import { listSavedSessions, type SavedSession } from '../store/sessions.ts';
import { SafeError } from '../system/errors.ts';
import { abbreviateHome } from '../system/fs/paths.ts';
import type { CommandContext } from './command.ts';

export type FoundSession = {
  id: string;
  /** The folder that the session has, or would get. */
  folder: SessionFolder;
  /** Its folders, the most recently active first; none for a session that never ran under us. */
  saved: SavedSession[];
  /** Claude Code's own file, if it or its side folder is there. */
  transcriptPath: string | undefined;
};

export const sessionArgument = {
  type: 'string',
  describe: "An id, its start, or the path of its folder. Default: $CLAUDE_SESSION_ID, else this folder's latest",
} as const;

const CANDIDATES_SHOWN = 10;

/** Resolves a SESSION argument among our backups and Claude Code's own sessions. */
export async function findSession(wanted: string | undefined, context: CommandContext): Promise<FoundSession> {
  // A session's folder that was copied from another machine can be named by its path.
  const path = wanted?.includes('/') ? resolve(wanted) : undefined;
  const backupDir = path ? dirname(path) : (await context.settings()).backupDir;
  const all = await listSavedSessions(backupDir);
  const prefix = path ? basename(path) : wanted || process.env.CLAUDE_SESSION_ID;
  const id = prefix ? await matchPrefix(prefix, all) : await latestIn(context.cwd, all);
  const saved = all.filter(({ folder }) => folder.sessionId === id && (!path || folder.path === path));
  const problem = saved.find((each) => each.problem?.code === 'NEWER_FORMAT')?.problem;
  if (problem) throw problem;
  const transcriptPath = (await findTranscript(id))?.path;
  return { id, folder: saved[0]?.folder ?? sessionFolder(backupDir, id), saved, transcriptPath };
}

/** As `findSession`, for commands that need a backup to work on. */
export async function findBackedUpSession(wanted: string | undefined, context: CommandContext): Promise<FoundSession> {
  const session = await findSession(wanted, context);
  if (session.saved.length > 0) return session;
  throw new SafeError('NOT_BACKED_UP', `Session ${session.id} has no backup.`, {
    hint: `Make one with: claude-safe backup ${session.id}`,
  });
}

async function matchPrefix(prefix: string, saved: SavedSession[]): Promise<string> {
  const savedIds = saved.map(({ folder }) => folder.sessionId);
  if (savedIds.includes(prefix)) return prefix;
  const ids = [...new Set([...savedIds, ...(await listTranscripts()).map(({ sessionId }) => sessionId)])];
  const [match, ...others] = ids.filter((id) => id.startsWith(prefix.toLowerCase()));
  if (match && others.length === 0) return match;
  if (match) {
    const hint = `Give more of the id:${listCandidates([match, ...others], saved)}`;
    throw new SafeError('AMBIGUOUS_SESSION', `Several sessions start with "${prefix}".`, { hint });
  }
  const hint =
    ids.length > 0
      ? `The latest are:${listCandidates(ids, saved)}`
      : 'If its backup is in another folder, add --backup-dir.';
  throw new SafeError('UNKNOWN_SESSION', `No session starts with "${prefix}".`, { hint });
}

async function latestIn(cwd: string, saved: SavedSession[]): Promise<string> {
  const here = saved.filter(({ manifest }) => manifest?.cwd === cwd);
  const live = new Set((await liveRuns()).map(({ sessionId }) => sessionId));
  // A session that was opened and left without a word should not hide the one before it.
  const ours =
    here.find(
      ({ folder }) => live.has(folder.sessionId) || existsSync(folder.transcript) || existsSync(folder.checkpoint),
    ) ?? here[0];
  // Other folders can share this one's project dir, and a backup knows where its session really ran.
  const elsewhere = new Set(
    saved.filter(({ manifest }) => (manifest?.cwd ?? cwd) !== cwd).map(({ folder }) => folder.sessionId),
  );
  const theirs = (await listTranscripts(projectDirFor(cwd))).find(({ sessionId }) => !elsewhere.has(sessionId));
  const oursIsLater = ours && Date.parse(ours.manifest?.activeAt ?? '') >= (theirs?.modifiedAt ?? 0);
  const id = oursIsLater ? ours.folder.sessionId : theirs?.sessionId;
  if (id) return id;
  throw new SafeError('NO_SESSION', `No session has run in ${abbreviateHome(cwd)}.`, {
    hint: 'Name one; "claude-safe sessions --all" lists them.',
  });
}

function listCandidates(ids: string[], saved: SavedSession[]): string {
  const lines = ids.slice(0, CANDIDATES_SHOWN).map((id) => {
    const cwd = saved.find(({ folder }) => folder.sessionId === id)?.manifest?.cwd;
    return `\n  ${id}  ${abbreviateHome(cwd ?? '')}`.trimEnd();
  });
  return lines.join('') + (ids.length > CANDIDATES_SHOWN ? `\n  and ${ids.length - CANDIDATES_SHOWN} more` : '');
}
