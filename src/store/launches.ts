// How each session was launched, so that it can be opened again in the same way. This lies in the state folder and
// not in the session's, because a session's folder can come from a repository or from another machine, and must not
// be able to choose what we run.

import { rm } from 'node:fs/promises';
import * as z from 'zod/mini';
import { ifReadable, ignoring } from '../system/errors.ts';
import { makePrivateDir } from '../system/fs/durable.ts';
import { stateDir } from '../system/fs/paths.ts';
import { readStored, writeStored } from './format.ts';

const schema = z.object({
  /** The folder that the session was last in. It follows /cd and -w. */
  cwd: z.string(),
  /** Our own flags, and Claude Code's. Neither list names a session or holds a prompt. */
  ownArguments: z.array(z.string()),
  args: z.array(z.string()),
  keepGoing: z.boolean(),
  /** Set once the user has chosen another model than the run started with. */
  model: z.optional(z.string()),
  permissionMode: z.optional(z.string()),
  /** Messages that the user typed and the agent never got. */
  queued: z.array(z.string()),
  /** Old releases write a session down only with its first reply. Until then, this is its request. */
  unwrittenRequest: z.optional(z.string()),
  /** Claude Code forgets a pending wake-up with its process. `at` is in milliseconds since 1970. */
  wakeUp: z.optional(z.object({ at: z.number(), prompt: z.string() })),
  /** What a -p run has used over all its starts. `sessionUsd` also counts earlier runs. A cost that is not known is null. */
  spent: z.optional(z.object({ turns: z.int(), usd: z.nullable(z.number()), sessionUsd: z.nullable(z.number()) })),
});

export type Launch = z.infer<typeof schema>;

const pathOf = (sessionId: string): string => stateDir('launches', `${sessionId}.json`);

/** A damaged record counts as none. Throws `NEWER_FORMAT`. */
export async function readLaunch(sessionId: string): Promise<Launch | undefined> {
  return ignoring(['DAMAGED_FILE'], ifReadable(readStored(pathOf(sessionId), schema)));
}

export async function writeLaunch(sessionId: string, launch: Launch): Promise<void> {
  // This throws if a newer release wrote the file, which is then left untouched.
  await readLaunch(sessionId);
  await makePrivateDir(stateDir('launches'));
  await writeStored(pathOf(sessionId), launch);
}

export async function forgetLaunch(sessionId: string): Promise<void> {
  await rm(pathOf(sessionId), { force: true });
}
