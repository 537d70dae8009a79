import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { ifExists } from '../../system/errors.ts';
import { parseJson } from '../../system/fs/json-file.ts';
import { claudeConfigDir } from '../paths.ts';

const jobSchema = z.object({ respawnFlags: z.array(z.string()) });

/** The flags with which the daemon starts this session again. Undefined if it is not one of the daemon's. */
export function flagsOfJob(sessionId: string): Promise<string[] | undefined> {
  return flagsIn(join(claudeConfigDir(), 'jobs', sessionId.slice(0, 8)));
}

/** The same for the session whose hook started us. */
export async function flagsOfOwnJob(): Promise<string[] | undefined> {
  return process.env.CLAUDE_JOB_DIR ? flagsIn(process.env.CLAUDE_JOB_DIR) : undefined;
}

async function flagsIn(jobDir: string): Promise<string[] | undefined> {
  const text = await ifExists(readFile(join(jobDir, 'state.json'), 'utf8'));
  return jobSchema.safeParse(parseJson(text ?? '')).data?.respawnFlags;
}
