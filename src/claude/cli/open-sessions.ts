import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { ifExists } from '../../system/errors.ts';
import { parseJson } from '../../system/fs/json-file.ts';
import { identify } from '../../system/process/identity.ts';
import { maybe } from '../../system/schema.ts';
import { claudeConfigDir } from '../paths.ts';
import { isSessionId } from '../session-id.ts';

const noteSchema = z.object({
  pid: z.int().check(z.positive()),
  sessionId: z.string().check(z.refine(isSessionId)),
  procStart: maybe(z.string()),
  status: maybe(z.string()),
});

/** Newer versions note which session each process has open, with or without hooks. */
export async function sessionOpenIn(pid: number): Promise<string | undefined> {
  return (await noteOf(pid))?.sessionId;
}

/** Undefined where the version does not say. */
export async function showsDialog(pid: number): Promise<boolean | undefined> {
  const status = (await noteOf(pid))?.status;
  return status === undefined ? undefined : status === 'waiting';
}

async function noteOf(pid: number): Promise<z.infer<typeof noteSchema> | undefined> {
  const text = await ifExists(readFile(join(claudeConfigDir(), 'sessions', `${pid}.json`), 'utf8'));
  const note = noteSchema.safeParse(parseJson(text ?? '')).data;
  const startTime = note && identify(note.pid)?.startTime;
  if (!startTime) return undefined;
  // A note outlives a crash. Only on Linux is its start time in the same form as ours.
  const isStale = /^\d+$/.test(startTime) && note.procStart !== undefined && note.procStart !== startTime;
  return isStale ? undefined : note;
}

/** The pid of a Claude Code that has this session open, whether or not it runs under us. */
export async function processWithSession(sessionId: string): Promise<number | undefined> {
  for (const name of (await ifExists(readdir(join(claudeConfigDir(), 'sessions')))) ?? []) {
    const pid = Number(/^(\d+)\.json$/.exec(name)?.[1]);
    if (pid && (await sessionOpenIn(pid)) === sessionId) return pid;
  }
  return undefined;
}
