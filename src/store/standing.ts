import { join } from 'node:path';
import * as z from 'zod/mini';
import { ignoring } from '../system/errors.ts';
import { makePrivateDir } from '../system/fs/durable.ts';
import { readStored, writeStored } from './format.ts';
import { readManifest } from './manifest.ts';
import type { SessionFolder } from './session-folder.ts';

/** How a run stands, as users see it. `cut-off` means that it was under way when its process died. */
export type Outcome = 'working' | 'waiting' | 'stuck' | 'finished' | 'unfinished' | 'failed' | 'cut-off';

/** While the transcript grows, the supervisor writes the record again at least this often. */
export const STANDING_REFRESH_MS = 30_000;

const schema = z.object({
  /** `stopped` means that the user called the work off. Whether an `idle` run has finished, its transcript says. */
  phase: z.enum(['working', 'waiting', 'stuck', 'failed', 'stopped', 'idle']),
  /** Empty where the transcript says it better. For a run under way, it completes "It died while …". */
  reason: z.string(),
  since: z.string(),
  /** The call that is waiting for the user's permission, and therefore has not run. */
  unapprovedCall: z.optional(z.string()),
  /** It has no turn running, and only waits for a scheduled one. */
  isAsleep: z.optional(z.boolean()),
  /** True once the run has left the session. A run that was killed with its supervisor never gets to say so. */
  isFinal: z.optional(z.boolean()),
  writtenAt: z.string(),
});

/** What the latest run of a session was doing, as far as its transcript cannot show it. */
export type StandingRecord = z.infer<typeof schema>;
export type Standing = Omit<StandingRecord, 'writtenAt'>;

// It lies beside the transcript, which git ignores, because the reason can quote a command.
export const standingPath = (folder: SessionFolder): string => join(folder.transcript, 'standing.json');

export async function writeStanding(folder: SessionFolder, standing: Standing): Promise<void> {
  // Both reads throw if a newer release wrote the file, which is then left untouched.
  await Promise.all([readManifest(folder), readStanding(folder)]);
  await makePrivateDir(folder.transcript);
  await writeStored(standingPath(folder), { ...standing, writtenAt: new Date().toISOString() });
}

/** A damaged record counts as none, since the transcript still tells most of the story. */
export async function readStanding(folder: SessionFolder): Promise<StandingRecord | undefined> {
  return ignoring(['DAMAGED_FILE'], readStored(standingPath(folder), schema));
}
