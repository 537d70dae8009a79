import { existsSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { inProjectAround, projectAround } from '../claude/project.ts';
import type { TranscriptFile } from '../claude/transcript/files.ts';
import { findTranscript, listTranscripts, projectDirFor } from '../claude/transcript/files.ts';
import { firstMessageIn } from '../claude/transcript/steps.ts';
import type { Settings } from '../settings/schema.ts';
import { readManifest } from '../store/manifest.ts';
import { liveRuns } from '../store/runs.ts';
import { type SessionFolder, sessionFolder } from '../store/session-folder.ts';
import { listSavedSessions, type SavedSession } from '../store/sessions.ts';
import { readIndex } from '../store/transcript-index.ts';
import { latestPartOf, workUpTo } from '../store/work.ts';
import { ifExists, SafeError } from '../system/errors.ts';
import { abbreviateHome } from '../system/fs/paths.ts';
import { healthOf, needsRestore } from '../transcripts/health.ts';
import type { RecentSession } from '../transcripts/recent-sessions.ts';
import { hasMessages, recentSessions, toContinue } from '../transcripts/recent-sessions.ts';

export type FoundSession = {
  id: string;
  /** The folder that the session has, or would get. */
  folder: SessionFolder;
  /** Its folders, the most recently active first; none for a session that never ran under us. */
  saved: SavedSession[];
  /** `saved`, followed by the backups that it had under the ids from before each move to the background. */
  savedWithMoves: SavedSession[];
  /** Claude Code's own file, if it or its side folder is there. */
  transcriptPath: string | undefined;
};

type Where = { settings(): Promise<Settings>; cwd: string };

const CANDIDATES_SHOWN = 10;

/** Resolves a SESSION argument among our backups and Claude Code's own sessions. Unless `isExact`, a moved one leads on. */
export async function findSession(
  wanted: string | undefined,
  context: Where,
  { isExact = false } = {},
): Promise<FoundSession> {
  // A session's folder that was copied from another machine can be named by its path.
  const path = wanted?.includes('/') ? resolve(wanted) : undefined;
  const backupDir = path ? dirname(path) : (await context.settings()).backupDir;
  const all = await listSavedSessions(backupDir);
  const prefix = path ? basename(path) : wanted || process.env.CLAUDE_SESSION_ID;
  const named = prefix ? await matchPrefix(prefix, all) : await latestIn(context.cwd, all);
  const folderOf = (sessionId: string): SessionFolder =>
    (!path && all.find((each) => each.folder.sessionId === sessionId)?.folder) || sessionFolder(backupDir, sessionId);
  const folder = isExact || path ? folderOf(named) : await latestPartOf(folderOf(named), 'moves', all);
  const id = folder.sessionId;
  const saved = all.filter((each) => each.folder.sessionId === id && (!path || each.folder.path === path));
  const problem = saved.find((each) => each.problem?.code === 'NEWER_FORMAT')?.problem;
  if (problem) throw problem;
  const transcriptPath = (await findTranscript(id))?.path;
  const beforeMoves = (await workUpTo(folder, 'moves')).saved.filter((each) => each.folder.sessionId !== id);
  return { id, folder, saved, savedWithMoves: [...saved, ...beforeMoves], transcriptPath };
}

/** As `findSession`, for commands that need a backup to work on. */
export async function findBackedUpSession(
  wanted: string | undefined,
  context: Where,
  options?: { isExact?: boolean },
): Promise<FoundSession> {
  const session = await findSession(wanted, context, options);
  if (session.saved.length > 0) return session;
  throw new SafeError('NOT_BACKED_UP', `Session ${session.id} has no backup.`, {
    hint: `Make one with: claude-safe backup ${session.id}`,
  });
}

/** As `findSession`, for commands that work on the transcript: of a moved session, the latest part with messages. */
export async function findWrittenSession(
  wanted: string | undefined,
  context: Where,
  { isExact = false } = {},
): Promise<FoundSession> {
  const latest = await findSession(wanted, context, { isExact });
  if (isExact || !latest.saved[0]?.manifest?.movedFrom) return latest;
  for (const { folder } of latest.savedWithMoves) {
    if (!(await hasMessages(folder))) continue;
    return folder.sessionId === latest.id ? latest : findSession(folder.sessionId, context, { isExact: true });
  }
  return latest;
}

/** The folders of the whole piece of work that a session is part of, oldest first. */
export async function findWork(wanted: string | undefined, context: Where): Promise<SessionFolder[]> {
  const { folder } = await findSession(wanted, context);
  const isCopy = wanted?.includes('/');
  const all = isCopy ? [] : await listSavedSessions((await context.settings()).backupDir);
  return (await workUpTo(isCopy ? folder : await latestPartOf(folder, 'work', all))).parts;
}

/** For a `restore` that names no session: the latest here that has lost something, else the one that `--continue` opens. */
export async function sessionToRestore(
  { settings, cwd }: Where,
  { onlyContinued = false },
): Promise<string | undefined> {
  if (process.env.CLAUDE_SESSION_ID) return undefined;
  const sessions = await recentSessions((await settings()).backupDir, cwd);
  const here: RecentSession[] = [];
  // Other folders can share this one's project dir.
  for (const session of sessions)
    if (((session.folder && (await readManifest(session.folder))?.cwd) ?? cwd) === cwd) here.push(session);
  for (const { sessionId, folder, path } of onlyContinued ? [] : here) {
    if (
      folder &&
      !(await readManifest(folder))?.purgedAt &&
      needsRestore(await healthOf(folder, await readIndex(folder), path))
    )
      return sessionId;
  }
  return (await toContinue(here, { print: false }))?.sessionId;
}

async function matchPrefix(prefix: string, saved: SavedSession[]): Promise<string> {
  const savedIds = saved.map(({ folder }) => folder.sessionId);
  if (savedIds.includes(prefix)) return prefix;
  const ids = [...new Set([...savedIds, ...(await listTranscripts()).map(({ sessionId }) => sessionId)])];
  const [match, ...others] = ids.filter((id) => id.toLowerCase().startsWith(prefix.toLowerCase()));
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
  const isInProject = inProjectAround(cwd);
  const ofProject = saved.filter(({ manifest }) => manifest?.cwd && isInProject(manifest.cwd));
  // A worktree or a subfolder with sessions of its own means those.
  const own = ofProject.filter(({ manifest }) => manifest?.cwd === cwd);
  const here = own.length > 0 && cwd !== projectAround(cwd) ? own : ofProject;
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
  const theirs =
    (await latestSpokenIn(cwd, elsewhere)) ?? (ours ? undefined : await latestSpokenIn(projectAround(cwd), new Set()));
  const oursIsLater = ours && Date.parse(ours.manifest?.activeAt ?? '') >= (theirs?.modifiedAt ?? 0);
  const id = oursIsLater ? ours.folder.sessionId : theirs?.sessionId;
  if (id) return id;
  throw new SafeError('NO_SESSION', `No session has run in ${abbreviateHome(cwd)}.`, {
    hint: 'Name one; "claude-safe sessions --all" lists them.',
  });
}

/** On a resume, old versions leave a second file with no message in it. */
async function latestSpokenIn(dir: string, others: Set<string>): Promise<TranscriptFile | undefined> {
  const files = (await listTranscripts(projectDirFor(dir))).filter(({ sessionId }) => !others.has(sessionId));
  for (const file of files) if (!existsSync(file.path) || (await ifExists(firstMessageIn(file.path)))) return file;
  return undefined;
}

function listCandidates(ids: string[], saved: SavedSession[]): string {
  const lines = ids.slice(0, CANDIDATES_SHOWN).map((id) => {
    const cwd = saved.find(({ folder }) => folder.sessionId === id)?.manifest?.cwd;
    return `\n  ${id}  ${abbreviateHome(cwd ?? '')}`.trimEnd();
  });
  return lines.join('') + (ids.length > CANDIDATES_SHOWN ? `\n  and ${ids.length - CANDIDATES_SHOWN} more` : '');
}
