import { readdir, rm } from 'node:fs/promises';
import * as z from 'zod/mini';
import { hasCode, ifExists } from '../system/errors.ts';
import { makePrivateDir } from '../system/fs/durable.ts';
import { stateDir } from '../system/fs/paths.ts';
import { isAlive } from '../system/process/identity.ts';
import { processIdentitySchema, readStored, writeStored } from './format.ts';
import { removeRunDir } from './run-dir.ts';

const runSchema = z.object({
  runId: z.string().check(z.regex(/^[\w-]+$/)),
  dir: z.string(),
  cwd: z.string(),
  startedAt: z.string(),
  sessionId: z.optional(z.string()),
  supervisor: processIdentitySchema,
  claude: z.optional(processIdentitySchema),
});

/** One launch of Claude Code. It moves from session to session on `/clear` and `/resume`. */
export type RunRecord = z.infer<typeof runSchema>;

export async function recordRun(run: RunRecord): Promise<void> {
  await makePrivateDir(stateDir('runs'));
  await writeStored(stateDir('runs', `${run.runId}.json`), run);
}

export async function forgetRun(run: Pick<RunRecord, 'runId' | 'dir'>): Promise<void> {
  removeRunDir(run.dir);
  await rm(stateDir('runs', `${run.runId}.json`), { force: true });
}

/** The runs whose supervisor or Claude Code still lives. */
export async function liveRuns(sessionId?: string): Promise<RunRecord[]> {
  return (await readRuns()).filter((run) => (!sessionId || run.sessionId === sessionId) && isLive(run));
}

/** Clears up after runs that were killed. */
export async function forgetDeadRuns(): Promise<void> {
  for (const run of await readRuns()) if (!isLive(run)) await forgetRun(run);
}

function isLive(run: RunRecord): boolean {
  return isAlive(run.supervisor) || (run.claude !== undefined && isAlive(run.claude));
}

async function readRuns(): Promise<RunRecord[]> {
  const runs: RunRecord[] = [];
  for (const name of (await ifExists(readdir(stateDir('runs')))) ?? []) {
    try {
      const run = name.endsWith('.json') ? await readStored(stateDir('runs', name), runSchema) : undefined;
      if (run) runs.push(run);
    } catch (error) {
      // A damaged record names no process, so there is nothing to do with it.
      if (!hasCode(error, 'DAMAGED_FILE')) throw error;
    }
  }
  return runs;
}
