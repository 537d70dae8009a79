import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { readStored, writeStored } from '../store/format.ts';
import { secondHomeOf } from '../store/second-home.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { ignoring } from '../system/errors.ts';
import { makePrivateDir } from '../system/fs/durable.ts';
import { shortHash } from '../system/text/hash.ts';
import { isReplicated, LEDGER_DIR } from './contents.ts';
import { parseName } from './names.ts';

const entrySchema = z.object({
  size: z.int(),
  sha256: z.string(),
  /** The local file's stamp when it was last found to have nothing more. */
  stamp: z.optional(z.string()),
  /** The content of a list, against which its next edits are found. */
  text: z.optional(z.string()),
});

const ledgerSchema = z.object({
  /** The name of the last segment that this folder has written or read. */
  last: z.string().check(z.refine((name) => parseName(name) !== undefined)),
  /** The public key that the segments are encrypted for. */
  recipient: z.string(),
  writtenAt: z.string(),
  /** Set from a pull until this machine adds something. `problem` says why only a part came. */
  pulled: z.optional(z.object({ problem: z.nullable(z.string()) })),
  /** Each file as the segments up to `last` give it. */
  files: z.record(z.string().check(z.refine(isReplicated)), entrySchema),
});

export type LedgerEntry = z.infer<typeof entrySchema>;

/** What one replica holds of a session's folder. A writer cannot read the replica, so it has to remember. */
export type Ledger = Omit<z.infer<typeof ledgerSchema>, 'files'> & { files: Map<string, LedgerEntry> };

export function ledgerDir(folder: SessionFolder, url: string): string {
  return join(folder.path, LEDGER_DIR, shortHash(url));
}

function ledgerPath(folder: SessionFolder, url: string): string {
  return join(ledgerDir(folder, url), 'ledger.json');
}

/** Where a segment waits until the store has confirmed it. */
export function outboxPath(folder: SessionFolder, url: string, segmentName: string): string {
  return join(ledgerDir(folder, url), segmentName);
}

/** A damaged ledger counts as none, and costs only sending everything again. */
export async function readLedger(folder: SessionFolder, url: string): Promise<Ledger | undefined> {
  const stored = await ignoring(['DAMAGED_FILE'], readStored(ledgerPath(folder, url), ledgerSchema));
  return stored && { ...stored, files: new Map(Object.entries(stored.files)) };
}

export async function writeLedger(folder: SessionFolder, url: string, ledger: Ledger): Promise<void> {
  await makePrivateDir(ledgerDir(folder, url));
  await writeStored(ledgerPath(folder, url), { ...ledger, files: Object.fromEntries(ledger.files) });
}

export async function removeLedger(folder: SessionFolder, url: string): Promise<void> {
  for (const path of [secondHomeOf(folder), folder.path])
    await rm(ledgerDir({ ...folder, path }, url), { recursive: true, force: true });
}
