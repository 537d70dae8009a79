// Claude Code gives a session a new id when it moves to the background and when it is cleared. The manifests link
// those sessions, and only this file follows the links.
import { isSessionId } from '../claude/session-id.ts';
import type { Manifest } from './manifest.ts';
import type { SessionFolder } from './session-folder.ts';
import { describeFolders, findSavedSession, type SavedSession } from './sessions.ts';

/** A piece of work: the sessions that continue one another. */
export type Work = {
  /** One folder for each session, oldest first. */
  parts: SessionFolder[];
  /** The backups of those sessions, the latest first. One that ran with several backup dirs has several. */
  saved: SavedSession[];
};

/**
 * Which links to follow. `moves` keep the very same conversation. `work` adds the clears that the agent asked for, after
 * which the same task goes on. `all` adds the user's own clears.
 */
export type Links = 'moves' | 'work' | 'all';

export function previousPartOf(manifest: Manifest | undefined, links: Links = 'work'): string | undefined {
  const followsClear = links === 'all' || (links === 'work' && manifest?.clearedByAgent);
  return manifest?.movedFrom ?? (followsClear ? manifest?.clearedFrom : undefined);
}

/** The ids of the parts before and after this one, for a caller that must fetch each before it can read it. */
export function linkedParts(manifest: Manifest | undefined): string[] {
  return [previousPartOf(manifest), manifest?.movedTo].filter((id) => id !== undefined).filter(isSessionId);
}

/** The session in `folder`, and those that led to it. */
export async function workUpTo(folder: SessionFolder, links: Links = 'work'): Promise<Work> {
  const own = await describeFolders([folder]);
  const earlier = await follow(folder, own, (manifest) => previousPartOf(manifest, links));
  return {
    parts: [...earlier.flatMap(([first]) => first?.folder ?? []).reverse(), folder],
    saved: [...own, ...earlier.flat()],
  };
}

/** The session that the one in `folder` has become. A clear leaves no link forward, so it is looked for `among` these. */
export async function latestPartOf(
  folder: SessionFolder,
  links: Links,
  among: SavedSession[] = [],
): Promise<SessionFolder> {
  const later = await follow(folder, await describeFolders([folder]), (manifest, sessionId) => {
    const next = among.find((each) => previousPartOf(each.manifest, links) === sessionId);
    return next?.folder.sessionId ?? manifest?.movedTo;
  });
  return later.at(-1)?.[0]?.folder ?? folder;
}

/** The backups of each session that `linkOf` leads to, in the order reached. A circle or a missing session ends it. */
async function follow(
  start: SessionFolder,
  backupsOfStart: SavedSession[],
  linkOf: (manifest: Manifest | undefined, sessionId: string) => string | undefined,
): Promise<SavedSession[][]> {
  const reached = new Map([[start.sessionId, backupsOfStart]]);
  for (const [sessionId, [saved]] of reached) {
    const next = linkOf(saved?.manifest, sessionId);
    const backups = next && isSessionId(next) && !reached.has(next) && (await findSavedSession(start.backupDir, next));
    if (backups && backups.length > 0) reached.set(next, backups);
  }
  return [...reached.values()].slice(1);
}
