import type { Settings } from '../settings/schema.ts';
import { readManifest } from '../store/manifest.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { listSavedSessions } from '../store/sessions.ts';
import { digestOfSession } from '../store/transcript-reader.ts';
import { renderBrief } from './brief.ts';
import { readCheckpoint } from './checkpoint.ts';
import { observe } from './observe.ts';

/** The brief of any session, from outside its run. */
export async function briefOf(
  folder: SessionFolder,
  options: { settings: Pick<Settings, 'markers'>; cwd: string; limit: number; anchor?: string },
): Promise<string> {
  const digest = await digestOfSession(folder, options.anchor);
  const cwd = (await readManifest(folder))?.cwd ?? digest.cwd ?? options.cwd;
  const seen = await observe({ folder, cwd, digest, markers: options.settings.markers });
  return renderBrief(seen, { occasion: `on request for session ${folder.sessionId}`, limit: options.limit });
}

/** The session that "where was I?" is about: this one if it has done anything, else the project's latest that has. */
export async function latestWork(current: SessionFolder, cwd: string): Promise<SessionFolder> {
  const others = (await listSavedSessions(current.backupDir)).filter(({ manifest }) => manifest?.cwd === cwd);
  for (const folder of [current, ...others.map((session) => session.folder)]) {
    const digest = await digestOfSession(folder);
    // The current session always holds at least the question itself.
    const hasWork = digest.requests.length > (folder.sessionId === current.sessionId ? 1 : 0) || digest.compactions > 0;
    if (hasWork || (await readCheckpoint(folder, digest))) return folder;
  }
  return current;
}
