// Turns a command's SESSION argument, or the lack of one, into a session.
import { basename, dirname, resolve } from 'node:path';
import { findTranscript, listTranscripts } from '../claude/transcript/files.ts';
import type { Settings } from '../settings/schema.ts';
import { backupRoot } from '../store/backup-dir.ts';
import { readHeadline } from '../store/headline.ts';
import { readManifest } from '../store/manifest.ts';
import { readRunSession } from '../store/run-session.ts';
import { liveRuns } from '../store/runs.ts';
import { type SessionFolder, sessionFolder } from '../store/session-folder.ts';
import { folderFor, listSavedSessions, type SavedSession } from '../store/sessions.ts';
import { digestOfSession } from '../store/transcript-reader.ts';
import { latestPartOf, workUpTo } from '../store/work.ts';
import { SafeError } from '../system/errors.ts';
import { assertMounted } from '../system/fs/mounts.ts';
import { abbreviateHome } from '../system/fs/paths.ts';
import { oneLine, shorten } from '../system/text/plain.ts';
import { healthOf, needsRestore } from '../transcripts/health.ts';
import { readOrRebuildIndex } from '../transcripts/rebuild-index.ts';
import type { RecentSession } from '../transcripts/recent-sessions.ts';
import { hasMessages, recentSessions, toContinue } from '../transcripts/recent-sessions.ts';
import { sessionsClosestTo } from './sessions-here.ts';

export type FoundSession = {
  id: string;
  /** The backup folder that the session has, or would get. */
  folder: SessionFolder;
  /** The session's backups, the most recently active first. One that never ran under claude-safe has none. */
  saved: SavedSession[];
  /** `saved`, followed by the backups that it had under the ids from before each move to the background. */
  savedWithMoves: SavedSession[];
  /** Claude Code's own file, if it or its side folder is there. */
  transcriptPath: string | undefined;
};

type Where = { settings(): Promise<Settings>; cwd: string };

const CANDIDATES_SHOWN = 10;
const TITLE_SHOWN = 60;

/**
 * Looks among our backups, live runs and Claude Code's own sessions. For a session that has moved to the background it
 * gives the one that goes on there, unless `isExact` is set.
 */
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
  const named = prefix ? await matchPrefix(prefix, all, backupDir) : await latestHere(context.cwd, all, backupDir);
  const namedFolder = path ? sessionFolder(backupDir, named) : await folderOf(named, all, backupDir);
  const folder = isExact || path ? namedFolder : await latestPartOf(namedFolder, 'moves', all);
  const id = folder.sessionId;
  const saved = all.filter((each) => each.folder.sessionId === id && (!path || each.folder.path === path));
  const problem = saved.find((each) => each.problem?.code === 'NEWER_FORMAT')?.problem;
  if (problem) throw problem;
  const transcriptPath = (await findTranscript(id))?.path;
  const beforeMoves = (await workUpTo(folder, 'moves')).saved.filter((each) => each.folder.sessionId !== id);
  return { id, folder, saved, savedWithMoves: [...saved, ...beforeMoves], transcriptPath };
}

/**
 * The SESSION argument for a command that ends or changes something. If none was given, this is the session that is
 * running in this folder, else the folder's latest. It refuses to choose between two that run, or from another worktree.
 */
export async function sessionToChange(
  wanted: string | undefined,
  { settings, cwd }: Where,
): Promise<string | undefined> {
  if (wanted || process.env.CLAUDE_SESSION_ID) return wanted;
  const { backupDir } = await settings();
  const { sessions, areElsewhere } = await sessionsClosestTo(cwd, await listSavedSessions(backupDir));
  const live = sessions.filter(({ isLive }) => isLive);
  if (sessions.length === 0 || (live.length <= 1 && !areElsewhere)) return (live[0] ?? sessions[0])?.id;
  const message = areElsewhere ? 'No session has run in this worktree.' : `${live.length} sessions are running here.`;
  throw new SafeError('AMBIGUOUS_SESSION', message, {
    hint: `Name the one that you mean:${await listCandidates(areElsewhere ? sessions : live, backupDir)}`,
  });
}

/** What lets a person recognise a session. */
export type SessionLabel = { title: string; cwd: string | null };

export async function labelOf(folder: SessionFolder): Promise<SessionLabel> {
  const title = (await readHeadline(folder)).title;
  const cwd = (await readManifest(folder))?.cwd ?? (await liveRuns(folder.sessionId))[0]?.cwd;
  if (title && cwd) return { title, cwd };
  const digest = await digestOfSession(folder);
  return { title: digest.title ?? digest.requests[0]?.text ?? '', cwd: cwd ?? digest.cwd ?? null };
}

/** Gives, for example: ID ("Fix the login" in ~/shop). */
export function describeLabel(sessionId: string, { title, cwd }: SessionLabel): string {
  const words = [title && `"${shorten(oneLine(title), TITLE_SHOWN)}"`, cwd && `in ${oneLine(abbreviateHome(cwd))}`];
  return title || cwd ? `${sessionId} (${words.filter(Boolean).join(' ')})` : sessionId;
}

/** As `findSession`, for commands that need a backup to work on. */
export async function findBackedUpSession(
  wanted: string | undefined,
  context: Where,
  options?: { isExact?: boolean },
): Promise<FoundSession> {
  const session = await findSession(wanted, context, options);
  if (session.saved.length > 0) return session;
  assertMounted(session.folder.path);
  const isTemporary = (await liveRuns(session.id)).some(({ dir }) => dir === session.folder.backupDir);
  throw new SafeError('NOT_BACKED_UP', `Session ${session.id} has no backup.`, {
    hint: isTemporary
      ? 'It asks Claude Code to keep no history, so we keep none either.'
      : `Make one with: claude-safe backup ${session.id}`,
  });
}

/** As `findSession`, for commands that work on the transcript. A moved session has none until its next prompt. */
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

/**
 * The session for a `restore` that names none: this folder's latest that has lost something, else the one that
 * `--continue` opens. With `onlyContinued` it is always the latter.
 */
export async function sessionToRestore(
  { settings, cwd }: Where,
  { onlyContinued = false },
): Promise<string | undefined> {
  if (process.env.CLAUDE_SESSION_ID) return undefined;
  const sessions = await recentSessions((await settings()).backupDir, cwd);
  const here: RecentSession[] = [];
  // Several folders can share one of Claude Code's project dirs.
  for (const session of sessions)
    if (((session.folder && (await readManifest(session.folder))?.cwd) ?? cwd) === cwd) here.push(session);
  for (const { sessionId, folder, path } of onlyContinued ? [] : here) {
    if (
      folder &&
      !(await readManifest(folder))?.purgedAt &&
      needsRestore(await healthOf(folder, await readOrRebuildIndex(folder), path))
    )
      return sessionId;
  }
  return (await toContinue(here, { print: false }))?.sessionId;
}

/** A live session that has no backup yet is asked for its folder. If it keeps no history, that is a temporary one. */
async function folderOf(sessionId: string, saved: SavedSession[], backupDir: string): Promise<SessionFolder> {
  const known = saved.find(({ folder }) => folder.sessionId === sessionId)?.folder;
  const [run] = known ? [] : await liveRuns(sessionId);
  return known ?? sessionFolder(run ? (await readRunSession(run.dir)).backupDir : backupDir, sessionId);
}

async function matchPrefix(prefix: string, saved: SavedSession[], backupDir: string): Promise<string> {
  const savedIds = saved.map(({ folder }) => folder.sessionId);
  if (savedIds.includes(prefix)) return prefix;
  const unsaved = [...(await liveRuns()), ...(await listTranscripts())].flatMap(({ sessionId }) => sessionId ?? []);
  const ids = [...new Set([...savedIds, ...unsaved])].map((id) => ({ id }));
  const matches = ids.filter(({ id }) => id.toLowerCase().startsWith(prefix.toLowerCase()));
  if (matches.length > 1)
    throw new SafeError('AMBIGUOUS_SESSION', `Several sessions start with "${prefix}".`, {
      hint: `Give more of the id:${await listCandidates(matches, backupDir)}`,
    });
  if (matches[0]) return matches[0].id;
  assertMounted(backupRoot(backupDir));
  throw new SafeError('UNKNOWN_SESSION', `No session starts with "${prefix}".`, {
    hint:
      ids.length > 0
        ? `The latest are:${await listCandidates(ids, backupDir)}`
        : 'If its backup is in another folder, add --backup-dir.',
  });
}

async function latestHere(cwd: string, saved: SavedSession[], backupDir: string): Promise<string> {
  const [latest] = (await sessionsClosestTo(cwd, saved)).sessions;
  if (latest) return latest.id;
  assertMounted(backupRoot(backupDir));
  throw new SafeError('NO_SESSION', `No session has run in ${abbreviateHome(cwd)}.`, {
    hint: 'Name one; "claude-safe sessions --all" lists them.',
  });
}

async function listCandidates(sessions: { id: string }[], backupDir: string): Promise<string> {
  const lines = await Promise.all(
    sessions.slice(0, CANDIDATES_SHOWN).map(async ({ id }) => {
      // One backup that cannot be read must not hide the list.
      const [label] = await Promise.allSettled([folderFor(backupDir, id).then(labelOf)]);
      return `\n  ${label.status === 'fulfilled' ? describeLabel(id, label.value) : id}`;
    }),
  );
  const more = sessions.length - CANDIDATES_SHOWN;
  return lines.join('') + (more > 0 ? `\n  and ${more} more` : '');
}
