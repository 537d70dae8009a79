import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import * as z from 'zod/mini';
import { ifReadable } from '../system/errors.ts';
import { makePrivateDir } from '../system/fs/durable.ts';
import { parseJson } from '../system/fs/json-file.ts';
import { stateDir } from '../system/fs/paths.ts';
import { confirmAlive } from '../system/process/identity.ts';
import { FORMAT_VERSION, processIdentitySchema, writeStored } from './format.ts';
import { endRun } from './run-dir.ts';

const runSchema = z.object({
  runId: z.string().check(z.regex(/^[\w-]+$/)),
  dir: z.string(),
  cwd: z.string(),
  startedAt: z.string(),
  sessionId: z.optional(z.string()),
  /** True if the run outlives its terminal, so that another terminal can join it. */
  isJoinable: z.optional(z.boolean()),
  isBackground: z.optional(z.boolean()),
  supervisor: processIdentitySchema,
  claude: z.optional(processIdentitySchema),
});

/** One launch of Claude Code. It moves from session to session on `/clear` and `/resume`. */
export type RunRecord = z.infer<typeof runSchema>;

export async function recordRun(run: RunRecord): Promise<void> {
  await makePrivateDir(stateDir('runs'));
  await writeStored(stateDir('runs', `${run.runId}.json`), run);
}

export function isRecorded(runId: string): boolean {
  return existsSync(stateDir('runs', `${runId}.json`));
}

/** The runs whose supervisor or Claude Code still lives. */
export async function liveRuns(sessionId?: string): Promise<RunRecord[]> {
  const runs = (await readRuns()).filter((run) => !sessionId || run.sessionId === sessionId);
  const areLive = await Promise.all(runs.map(isLive));
  return runs.filter((_, index) => areLive[index]);
}

/** Clears up after runs that were killed. */
export async function forgetDeadRuns(): Promise<void> {
  for (const run of await readRuns()) {
    if ((await isLive(run)) || run.formatVersion > FORMAT_VERSION) continue;
    await endRun(run.dir, run.runId);
  }
}

async function isLive({ supervisor, claude }: RunRecord): Promise<boolean> {
  return (await confirmAlive(supervisor)) || (claude !== undefined && confirmAlive(claude));
}

/** A record of a newer format is never changed, but counts as far as we can read it: its session may be live. */
async function readRuns(): Promise<(RunRecord & { formatVersion: number })[]> {
  const schema = z.extend(runSchema, { formatVersion: z.int() });
  const names = ((await ifReadable(readdir(stateDir('runs')))) ?? []).filter((name) => name.endsWith('.json'));
  const texts = await Promise.all(names.map((name) => ifReadable(readFile(stateDir('runs', name), 'utf8'))));
  return texts.flatMap((text) => schema.safeParse(parseJson(text ?? '')).data ?? []);
}
