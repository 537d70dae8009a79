import { readLines } from '../../system/fs/lines.ts';
import { statIfExists } from '../../system/fs/stamp.ts';
import { parseRecord } from './records.ts';

/** Claude Code writes a session's name again at its end, and looks for it only there and at the start. */
const END_BYTES = 64 * 1024;

/** Whether the user has given one of these sessions this name. */
export async function isSessionName(name: string, paths: string[]): Promise<boolean> {
  for (const path of paths) if ((await nameOfSession([path]))?.toLowerCase() === name.toLowerCase()) return true;
  return false;
}

/** The latest name that the user gave the session whose transcript these files hold, oldest first. */
export async function nameOfSession(paths: string[]): Promise<string | undefined> {
  let name: string | undefined;
  for (const path of paths) {
    const size = statIfExists(path)?.size ?? 0;
    for (const start of size > 0 ? new Set([0, Math.max(0, size - END_BYTES)]) : []) {
      for await (const { bytes } of readLines(path, { start, end: Math.min(size, start + END_BYTES) }))
        if (bytes.includes('"customTitle"')) name = parseRecord(bytes)?.customTitle?.trim() ?? name;
    }
  }
  return name;
}
