import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { ifExists } from '../../system/errors.ts';
import { claudeConfigDir } from '../paths.ts';
import { readNote, sessionOpenIn } from './open-sessions.ts';

/** The pids of the Claude Codes besides `own` whose notes say that they have this session open. */
export async function otherProcessesWith(sessionId: string, own: number | undefined): Promise<number[]> {
  const names = (await ifExists(readdir(join(claudeConfigDir(), 'sessions')))) ?? [];
  const pids = names.flatMap((name) => Number(/^(\d+)\.json$/.exec(name)?.[1]) || []);
  const others: number[] = [];
  // The first test is cheap. The second also makes sure that the note is not a dead process's.
  for (const pid of pids)
    if (pid !== own && readNote(pid)?.sessionId === sessionId && (await sessionOpenIn(pid))) others.push(pid);
  return others;
}
