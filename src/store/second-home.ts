// The default backup folder lies inside ~/.claude, which people are often told to delete. So each file there has a hard
// link below our data folder, which takes no space, and a folder that went with ~/.claude is linked back from there.

import { existsSync } from 'node:fs';
import { link, mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { claudeConfigDir } from '../claude/paths.ts';
import { isSessionId } from '../claude/session-id.ts';
import { ifReadable, ignoring, UNUSABLE_FOLDER } from '../system/errors.ts';
import { PRIVATE_DIR, PRIVATE_FILE, removeIfEmpty, temporaryBeside } from '../system/fs/durable.ts';
import { dataDir, isWithin } from '../system/fs/paths.ts';
import { statIfExists } from '../system/fs/stamp.ts';
import { shortHash } from '../system/text/hash.ts';
import { backupRoot, folderTemplate } from './backup-dir.ts';
import { haveSameTime, linkBack, linkFile, linkFolder, replaceLink, type Twins } from './hard-links.ts';
import { type SessionFolder, sessionFolder } from './session-folder.ts';

/**
 * A file in Claude Code's folder, with a link in each second home. While the two are still one file, that folder has not
 * been wiped, so a backup that is missing was deleted by itself, on purpose.
 */
const WITNESS = 'claude-safe-witness';
const WITNESS_TEXT = 'claude-safe keeps this file to tell a deletion of this whole folder from one of its backups.\n';

/** The session folders that this process keeps linked. It may meet one while an `rm` of ~/.claude is still at work. */
const inUse = new Set<string>();
const broughtBack = new Set<string>();

export function needsSecondHome(backupDir: string): boolean {
  return isWithin(backupRoot(backupDir), claudeConfigDir());
}

export function secondHomeOf({ backupDir, sessionId }: SessionFolder): string {
  return join(rootOf(backupDir), sessionId);
}

export function hasSecondHome(folder: SessionFolder): boolean {
  return existsSync(join(secondHomeOf(folder), basename(folder.manifest)));
}

/** Links whatever is new in a session's folder. It removes nothing, so a deletion is never passed on. */
export async function updateSecondHome(folder: SessionFolder): Promise<void> {
  if (!needsSecondHome(folder.backupDir) || !existsSync(folder.manifest)) return;
  inUse.add(folder.path);
  if (broughtBack.has(folder.path)) await linkBack(secondHomeOf(folder), folder.path, WITNESS);
  await unlessImpossible(linkWitness(folder).then(() => linkFolder(twinsOf(folder), '')));
}

/** Links only the manifest, so that a mark such as `purgedAt` is in both places at once. */
export async function updateSecondManifest(folder: SessionFolder): Promise<void> {
  if (hasSecondHome(folder)) await unlessImpossible(linkFile(twinsOf(folder), basename(folder.manifest)));
}

/** A quick test for the daily clean-up. Nearly every write to a session's folder changes the time of the folder itself. */
export function seemsLinked(folder: SessionFolder): boolean {
  return haveSameTime(folder.path, secondHomeOf(folder));
}

/** For the commands that drop saved data. Call it first, or what they remove would come back. */
export async function removeSecondHome(folder: SessionFolder): Promise<void> {
  await rm(secondHomeOf(folder), { recursive: true, force: true });
  await forgetReturn(folder);
}

/** Links a session's folder back if it went with ~/.claude. True if it did so. */
export async function bringBack(folder: SessionFolder): Promise<boolean> {
  if (existsSync(folder.manifest) || !needsSecondHome(folder.backupDir) || !hasSecondHome(folder)) return false;
  if (wasDeletedByHand(folder)) return false;
  await linkBack(secondHomeOf(folder), folder.path, WITNESS);
  broughtBack.add(folder.path);
  await mkdir(dirname(returnMarkOf(folder)), { recursive: true, mode: PRIVATE_DIR });
  await writeFile(returnMarkOf(folder), '', { mode: PRIVATE_FILE });
  return true;
}

/** Brings back the folders of a backup dir that are not among the `present` sessions, and resolves to them. */
export async function bringBackMissing(backupDir: string, present: string[]): Promise<SessionFolder[]> {
  const known = new Set(present);
  const returned: SessionFolder[] = [];
  for (const folder of await foldersNamedIn(rootOf(backupDir), backupDir))
    if (!known.has(folder.sessionId) && (await bringBack(folder))) returned.push(folder);
  return returned;
}

export function wasDeletedByHand(folder: SessionFolder): boolean {
  return !existsSync(folder.manifest) && !inUse.has(folder.path) && hasWitness(folder);
}

/** The second homes that hold the space of a backup which the user deleted before `cutoff`. */
export async function listDeletedByHand(backupDir: string, cutoff: number): Promise<SessionFolder[]> {
  // Removing one of a file's names sets its time of change.
  const deletedAt = (folder: SessionFolder): number =>
    statIfExists(join(secondHomeOf(folder), basename(folder.manifest)))?.ctimeMs ?? 0;
  return (await foldersNamedIn(rootOf(backupDir), backupDir)).filter(
    (folder) => wasDeletedByHand(folder) && deletedAt(folder) <= cutoff,
  );
}

/** The folders that were brought back after `since`, and that no launch has told the user about yet. */
export async function listReturned(backupDir: string, since: number): Promise<SessionFolder[]> {
  const folders = await foldersNamedIn(join(rootOf(backupDir), '.returned'), backupDir);
  return folders.filter((folder) => (statIfExists(returnMarkOf(folder))?.mtimeMs ?? 0) > since);
}

export function forgetReturn(folder: SessionFolder): Promise<void> {
  return rm(returnMarkOf(folder), { force: true });
}

/** Tries whether a file in the backup folder can be linked from our data folder. */
export async function canHaveSecondHome(backupDir: string): Promise<boolean> {
  const probe = temporaryBeside(join(backupRoot(backupDir), 'probe'));
  const linked = join(dataDir('backups'), basename(probe));
  await writeFile(probe, '', { mode: PRIVATE_FILE });
  await unlessImpossible(
    mkdir(dirname(linked), { recursive: true, mode: PRIVATE_DIR }).then(() => link(probe, linked)),
  );
  const isLinked = existsSync(linked);
  for (const path of isLinked ? [probe, linked] : [probe]) await rm(path);
  return isLinked;
}

function rootOf(backupDir: string): string {
  return dataDir('backups', shortHash(folderTemplate(backupDir)));
}

function twinsOf(folder: SessionFolder): Twins {
  return { original: folder.path, twin: secondHomeOf(folder) };
}

function hasWitness(folder: SessionFolder): boolean {
  const [there, here] = [claudeConfigDir(), secondHomeOf(folder)].map((dir) => statIfExists(join(dir, WITNESS)));
  return there !== undefined && there.ino === here?.ino && there.dev === here.dev;
}

async function linkWitness(folder: SessionFolder): Promise<void> {
  if (hasWitness(folder)) return;
  const [witness, twin] = [join(claudeConfigDir(), WITNESS), join(secondHomeOf(folder), WITNESS)];
  if (!existsSync(witness)) await writeFile(witness, WITNESS_TEXT, { mode: PRIVATE_FILE });
  await mkdir(dirname(twin), { recursive: true, mode: PRIVATE_DIR });
  try {
    await replaceLink(witness, twin);
  } finally {
    await removeIfEmpty(dirname(twin));
  }
}

function returnMarkOf({ backupDir, sessionId }: SessionFolder): string {
  return join(rootOf(backupDir), '.returned', sessionId);
}

async function foldersNamedIn(dir: string, backupDir: string): Promise<SessionFolder[]> {
  return ((await ifReadable(readdir(dir))) ?? []).filter(isSessionId).map((id) => sessionFolder(backupDir, id));
}

/** In a container, ~/.claude is often a volume of its own, and no link can leave it. `status` and `check` say so. */
async function unlessImpossible(linking: Promise<void>): Promise<void> {
  await ignoring([...UNUSABLE_FOLDER, 'ENOENT', 'EXDEV', 'ENOTSUP', 'ENOSYS', 'EMLINK'], linking);
}
