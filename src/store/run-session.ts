import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { SafeError } from '../system/errors.ts';
import { waitUntil } from '../system/time.ts';
import { FORMAT_VERSION, readStored } from './format.ts';
import type { RunFiles } from './run-dir.ts';

const schema = z.object({
  sessionId: z.string(),
  backupDir: z.string(),
  cwd: z.string(),
  markers: z.array(z.string()),
  /** A record that this run wrote, which tells its branch from another terminal's. */
  anchor: z.optional(z.string()),
});

/** What the agent's tools need to know of the run that they belong to. It changes with a clear. */
export type RunSession = z.infer<typeof schema>;

/** Time for the supervisor to put the file back after a sweep. */
const REPAIR_MS = 2500;

export function publishRunSession(files: RunFiles, session: RunSession): void {
  files.publish('session.json', JSON.stringify({ formatVersion: FORMAT_VERSION, ...session }));
}

export async function readRunSession(runDir: string): Promise<RunSession> {
  const path = join(runDir, 'session.json');
  const session =
    runDir && (await waitUntil(() => existsSync(path), REPAIR_MS)) ? await readStored(path, schema) : undefined;
  if (!session) throw new SafeError('NO_RUN', 'This session is no longer running under claude-safe.');
  return session;
}
