// How far a replica is behind. All of it is known from local files, so it needs neither the network nor a key.

import { existsSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import * as z from 'zod/mini';
import { isSessionId } from '../claude/session-id.ts';
import { readStored, writeStored } from '../store/format.ts';
import { type SessionFolder, sessionFolder } from '../store/session-folder.ts';
import { ifExists, ignoring } from '../system/errors.ts';
import { makePrivateDir } from '../system/fs/durable.ts';
import { stateDir } from '../system/fs/paths.ts';
import { statIfExists } from '../system/fs/stamp.ts';
import { shortHash } from '../system/text/hash.ts';
import { INDEX, isList, listContents } from './contents.ts';
import { outboxPath, readLedger } from './ledger.ts';

export type Lag = {
  /** `unsent`: nothing of the session has been sent from here. */
  state: 'current' | 'behind' | 'unsent';
  behindBytes: number;
  /** When the replica last had all that the folder had, as far as that is known. */
  sentAt: string | null;
  /** Why the last push failed. */
  error: string | null;
};

const unfinishedSchema = z.object({ backupDir: z.string(), error: z.optional(z.string()) });

/** A session that was opened and left without a word is not worth a place in the replica. */
export function hasSomethingToSend(folder: SessionFolder): boolean {
  return existsSync(folder.manifest) && (existsSync(join(folder.path, INDEX)) || existsSync(folder.checkpoints));
}

export async function lagOf(folder: SessionFolder, url: string): Promise<Lag> {
  const ledger = await readLedger(folder, url);
  const waiting = ledger && statIfExists(outboxPath(folder, url, ledger.last));
  let behindBytes = waiting?.size ?? 0;
  for (const { path, size, stamp } of hasSomethingToSend(folder) ? listContents(folder.path) : []) {
    const sent = ledger?.files.get(path);
    if (stamp !== sent?.stamp) behindBytes += sent && sent.size < size && !isList(path) ? size - sent.size : size;
  }
  return {
    state: behindBytes === 0 ? 'current' : ledger ? 'behind' : 'unsent',
    behindBytes,
    sentAt: ledger && !waiting ? ledger.writtenAt : null,
    error: (behindBytes > 0 && (await readUnfinished(url, folder.sessionId))?.error) || null,
  };
}

/** Notes that a session may have more than the replica does. The note outlasts a crash, and a later run catches up. */
export async function markUnfinished(
  { sessionId, backupDir }: SessionFolder,
  url: string,
  error?: string,
): Promise<void> {
  await makePrivateDir(unfinishedDir(url));
  await writeStored(join(unfinishedDir(url), `${sessionId}.json`), { backupDir, error });
}

export function markFinished({ sessionId }: SessionFolder, url: string): Promise<void> {
  return rm(join(unfinishedDir(url), `${sessionId}.json`), { force: true });
}

export async function listUnfinished(url: string): Promise<SessionFolder[]> {
  const folders: SessionFolder[] = [];
  for (const name of (await ifExists(readdir(unfinishedDir(url)))) ?? []) {
    const sessionId = basename(name, '.json');
    const note = isSessionId(sessionId) ? await readUnfinished(url, sessionId) : undefined;
    if (note) folders.push(sessionFolder(note.backupDir, sessionId));
  }
  return folders;
}

/** A note that cannot be read hides no other, and `replica push --all` still reaches its session. */
async function readUnfinished(url: string, sessionId: string): Promise<z.infer<typeof unfinishedSchema> | undefined> {
  const path = join(unfinishedDir(url), `${sessionId}.json`);
  return ignoring(['DAMAGED_FILE', 'NEWER_FORMAT'], readStored(path, unfinishedSchema));
}

function unfinishedDir(url: string): string {
  return stateDir('replica', shortHash(url));
}
