import { rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { SafeError } from '../system/errors.ts';
import { PRIVATE_FILE } from '../system/fs/durable.ts';
import { FORMAT_VERSION, readStored } from './format.ts';

const schema = z.object({
  sessionId: z.string(),
  backupDir: z.string(),
  cwd: z.string(),
  markers: z.array(z.string()),
});

/** What the agent's tools need to know of the run that they belong to. It changes with a clear. */
export type RunSession = z.infer<typeof schema>;

/** Atomic but not synced: it is of no use after a reboot. */
export async function publishRunSession(runDir: string, session: RunSession): Promise<void> {
  const path = join(runDir, 'session.json');
  await writeFile(`${path}.new`, JSON.stringify({ formatVersion: FORMAT_VERSION, ...session }), { mode: PRIVATE_FILE });
  await rename(`${path}.new`, path);
}

export async function readRunSession(runDir: string): Promise<RunSession> {
  const session = runDir ? await readStored(join(runDir, 'session.json'), schema) : undefined;
  if (!session) throw new SafeError('NO_RUN', 'This session is no longer running under claude-safe.');
  return session;
}
