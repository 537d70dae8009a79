import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { inProjectAround } from '../claude/project.ts';
import { isSessionId } from '../claude/session-id.ts';
import { hasCode, ifReadable, type SafeError } from '../system/errors.ts';
import { compareText } from '../system/text/plain.ts';
import { backupRoot, folderTemplate, SESSION_ID_PLACEHOLDER } from './backup-dir.ts';
import { knownBackupDirs } from './known-dirs.ts';
import { type Manifest, readManifest } from './manifest.ts';
import { bringBack, bringBackMissing } from './second-home.ts';
import { type SessionFolder, sessionFolder } from './session-folder.ts';

/** Well below the 256 descriptors that macOS allows by default. */
const OPEN_AT_ONCE = 32;

/** A folder whose manifest cannot be read is listed with the `problem`, so that it hides no other. */
export type SavedSession = { folder: SessionFolder; manifest?: Manifest; problem?: SafeError };

/** Every session folder in `backupDir` and in each backup dir used before, the most recently active first. */
export async function listSavedSessions(backupDir: string): Promise<SavedSession[]> {
  return describeFolders(await listSessionFolders(backupDir));
}

/** The same folders, without reading their manifests. Some may turn out not to be backups. */
export async function listSessionFolders(backupDir: string): Promise<SessionFolder[]> {
  return (await Promise.all([...new Set(await searchedDirs(backupDir))].map(listFolders))).flat();
}

/** One session's folders, the most recently active first. There are several if it ran with several backup dirs. */
export async function findSavedSession(backupDir: string, sessionId: string): Promise<SavedSession[]> {
  return describeFolders((await searchedDirs(backupDir)).map((dir) => sessionFolder(dir, sessionId)));
}

/** The folder that a session already has, else its place in `backupDir`. */
export async function folderFor(backupDir: string, sessionId: string): Promise<SessionFolder> {
  const [saved] = await findSavedSession(backupDir, sessionId);
  return saved?.folder ?? sessionFolder(backupDir, sessionId);
}

/** The sessions of the project that `cwd` is in, the most recently active first. */
export async function sessionsAround(backupDir: string, cwd: string): Promise<SavedSession[]> {
  const isHere = inProjectAround(cwd);
  return (await listSavedSessions(backupDir)).filter(
    ({ manifest }) => manifest?.cwd && !manifest.purgedAt && isHere(manifest.cwd),
  );
}

async function searchedDirs(backupDir: string): Promise<string[]> {
  return [backupDir, ...(await knownBackupDirs())];
}

async function listFolders(backupDir: string): Promise<SessionFolder[]> {
  const segment = folderTemplate(backupDir)
    .split('/')
    .find((part) => part.includes(SESSION_ID_PLACEHOLDER));
  const [prefix = '', suffix = ''] = segment?.split(SESSION_ID_PLACEHOLDER) ?? [];
  const names = (await ifReadable(readdir(backupRoot(backupDir)))) ?? [];
  const ids = names
    .filter((name) => name.startsWith(prefix) && name.endsWith(suffix))
    .map((name) => name.slice(prefix.length, name.length - suffix.length))
    .filter(isSessionId);
  return [...ids.map((id) => sessionFolder(backupDir, id)), ...(await bringBackMissing(backupDir, ids))];
}

export async function describeFolders(folders: SessionFolder[]): Promise<SavedSession[]> {
  const distinct = [...new Map(folders.map((folder) => [folder.path, folder])).values()];
  const sessions: SavedSession[] = [];
  for (let start = 0; start < distinct.length; start += OPEN_AT_ONCE) {
    sessions.push(...(await Promise.all(distinct.slice(start, start + OPEN_AT_ONCE).map(describeFolder))).flat());
  }
  return sessions.sort((a, b) => compareText(b.manifest?.activeAt, a.manifest?.activeAt));
}

async function describeFolder(folder: SessionFolder): Promise<SavedSession[]> {
  await bringBack(folder);
  try {
    const manifest = await ifReadable(readManifest(folder));
    return manifest ? [{ folder, manifest }] : [];
  } catch (error) {
    if (!hasCode(error, 'DAMAGED_FILE', 'NEWER_FORMAT')) throw error;
    // A backup dir may be shared with other programs, whose manifest.json is none of our business.
    const isOurs = hasCode(error, 'NEWER_FORMAT') || existsSync(folder.transcript);
    return isOurs ? [{ folder, problem: error as SafeError }] : [];
  }
}
