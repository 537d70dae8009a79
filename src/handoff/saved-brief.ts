import { existsSync } from 'node:fs';
import type { Digest } from '../claude/transcript/digest.ts';
import type { Settings } from '../settings/schema.ts';
import { readManifest } from '../store/manifest.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import type { SavedSession } from '../store/sessions.ts';
import { sessionsAround } from '../store/sessions.ts';
import { digestOfSession } from '../store/transcript-reader.ts';
import { workUpTo } from '../store/work.ts';
import { type BriefOptions, renderBrief } from './brief.ts';
import { observe, type Subject } from './observe.ts';
import { describeOpenWork, unfinishedWork } from './unfinished.ts';

const MOST_READ = 20;

type BriefRequest = Pick<BriefOptions, 'limit' | 'notes'> &
  Pick<Subject, 'cwd' | 'isConfined'> & { settings: Pick<Settings, 'markers'>; anchor?: string };

/** The brief of any session, from outside its run. */
export async function briefOf(folder: SessionFolder, request: BriefRequest): Promise<string> {
  const { settings, anchor, isConfined, limit, notes } = request;
  const digest = await digestOfSession(folder, anchor);
  const cwd = (await readManifest(folder))?.cwd ?? digest.cwd ?? request.cwd;
  const seen = await observe({ folder, cwd, digest, markers: settings.markers, isConfined });
  return renderBrief(seen, { occasion: `on request for session ${folder.sessionId}`, limit, notes });
}

/**
 * Chooses the session that "where was I?" is about, and lists the project's other unfinished work in `notes`. The current
 * session is chosen if it has been compacted or cleared, or has open work. Otherwise the choice is the project's
 * unfinished work, and failing that its latest session that was more than one question.
 */
export async function whereWasI(
  current: SessionFolder,
  cwd: string,
): Promise<{ folder: SessionFolder; notes: string[] }> {
  const sessions = await sessionsAround(current.backupDir, cwd);
  const own = await digestOfSession(current);
  const open = await unfinishedWork(sessions, own.workDir ?? cwd);
  const isCurrent = ({ folder }: { folder: SessionFolder }): boolean => folder.sessionId === current.sessionId;
  const isUnderWay =
    own.compactions > 0 || own.todos.length > 0 || open.some(isCurrent) || (await workUpTo(current)).parts.length > 1;
  const folder = isUnderWay
    ? current
    : (open[0]?.folder ??
      (await latestWork(
        sessions.filter((each) => !isCurrent(each)),
        own,
      )) ??
      current);
  const others = open.filter((work) => work.folder.sessionId !== folder.sessionId);
  return {
    folder,
    notes: others.map(
      (work) =>
        `Also unfinished: ${describeOpenWork(work)}. Its brief: recall with at "${work.folder.sessionId.slice(0, 8)}/"`,
    ),
  };
}

/** Undefined if the current session has done real work itself. Its one request may be just the question. */
async function latestWork(others: SavedSession[], own: Digest): Promise<SessionFolder | undefined> {
  if (own.changedFiles.length > 0 || own.requests.length > 2) return undefined;
  let trivial: SessionFolder | undefined;
  for (const { folder } of others.slice(0, MOST_READ)) {
    const { requests, changedFiles, compactions, isHeadless } = await digestOfSession(folder);
    if (
      requests.length > Number(isHeadless ?? false) ||
      changedFiles.length + compactions > 0 ||
      existsSync(folder.checkpoints)
    )
      return folder;
    if (requests.length > 0) trivial ??= folder;
  }
  return own.requests.length > 1 ? undefined : trivial;
}
