import { readFileSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { ifExists, ifExistsSync } from '../../system/errors.ts';
import { parseJson } from '../../system/fs/json-file.ts';
import { lookUp } from '../../system/process/identity.ts';
import { dateOfStart } from '../../system/process/portable-source.ts';
import { maybe } from '../../system/schema.ts';
import { claudeConfigDir } from '../paths.ts';
import { isSessionId } from '../session-id.ts';

/** `ps` gives a start in whole seconds, and the clock may have been corrected since. */
const CLOCK_SLACK_MS = 2000;

const noteSchema = z.object({
  pid: z.int().check(z.positive()),
  sessionId: z.string().check(z.refine(isSessionId)),
  procStart: maybe(z.string()),
  status: maybe(z.string()),
  statusUpdatedAt: maybe(z.number()),
  waitingFor: maybe(z.string()),
  cwd: maybe(z.string()),
  kind: maybe(z.string()),
  name: maybe(z.string()),
  version: maybe(z.string()),
  startedAt: maybe(z.number()),
});

/** Newer versions note which session each process has open, with or without hooks. */
export async function sessionOpenIn(pid: number): Promise<string | undefined> {
  return (await noteOf(pid))?.sessionId;
}

/** The note under this pid, which may have been left by an earlier process. */
export function readNote(pid: number): z.infer<typeof noteSchema> | undefined {
  const text = ifExistsSync(() => readFileSync(join(claudeConfigDir(), 'sessions', `${pid}.json`), 'utf8'));
  return noteSchema.safeParse(parseJson(text ?? '')).data;
}

async function noteOf(pid: number): Promise<z.infer<typeof noteSchema> | undefined> {
  const note = readNote(pid);
  const startTime = note && (await lookUp(note.pid))?.startTime;
  if (!startTime) return undefined;
  // A note outlives a crash, and its pid may then go to another process. On Linux the note has the start time in the
  // same form as ours. Elsewhere, a process that started after the note was made cannot be the one that made it.
  const isStale = /^\d+$/.test(startTime)
    ? (note.procStart ?? startTime) !== startTime
    : (dateOfStart(startTime) ?? 0) > (note.startedAt ?? Number.POSITIVE_INFINITY) + CLOCK_SLACK_MS;
  return isStale ? undefined : note;
}

/** The pid of a Claude Code that has this session open, whether or not it runs under us. */
export async function processWithSession(sessionId: string): Promise<number | undefined> {
  return (await openSessions()).get(sessionId)?.pid;
}

export type OpenSession = {
  pid: number;
  startedAt?: number;
  isBackground: boolean;
  state: 'working' | 'needs-you' | 'idle';
};

/** By the session's id. */
export async function openSessions(): Promise<Map<string, OpenSession>> {
  const open = new Map<string, OpenSession>();
  for (const name of (await ifExists(readdir(join(claudeConfigDir(), 'sessions')))) ?? []) {
    const pid = Number(/^(\d+)\.json$/.exec(name)?.[1]);
    const note = pid ? await noteOf(pid) : undefined;
    if (note)
      open.set(note.sessionId, {
        pid,
        startedAt: note.startedAt,
        isBackground: note.kind === 'bg',
        state: note.status === 'busy' ? 'working' : note.status === 'waiting' ? 'needs-you' : 'idle',
      });
  }
  return open;
}
