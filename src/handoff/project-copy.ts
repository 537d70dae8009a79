import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { listSavedSessions } from '../store/sessions.ts';
import { ifExists, SafeError } from '../system/errors.ts';
import { makePrivateDir, writeDurably } from '../system/fs/durable.ts';
import { statIfExists } from '../system/fs/stamp.ts';
import { decodeText } from '../system/text/decode.ts';
import type { Checkpoint } from './checkpoint.ts';
import { listCheckpoints } from './checkpoint.ts';
import { renderCheckpoint } from './checkpoint-text.ts';

const NOTES_HEADING = '## Notes';
/** Lines that we must have written, for a file whose checkpoint we no longer have to compare it with. */
const ALWAYS_OURS = /^(# Current task|## Quick Recovery|- \*\*(Task|Step|Status|Next action|Saved):\*\* .*)$/;

/** Writes a checkpoint into the project. Whatever the user has added to an earlier copy follows it. */
export async function writeProjectCopy(path: string, checkpoint: Checkpoint, backupDir: string): Promise<string> {
  const existing = decodeText((await ifExists(readFile(path))) ?? Buffer.alloc(0));
  const lines = existing.split(/\r?\n/);
  if (existing.trim() && !lines.some((line) => line.trim() === '## Quick Recovery'))
    throw new SafeError('NOT_A_CHECKPOINT', `${path} holds something other than a checkpoint.`, {
      hint: 'Give --file another name.',
    });
  const earlier = await findCheckpoint(/^- \*\*Saved:\*\* (\S+)/m.exec(existing)?.[1], backupDir);
  const notes = linesAddedByUser(earlier ? renderCheckpoint(earlier).split('\n') : [], lines);
  const text =
    renderCheckpoint(checkpoint) + (notes && `\n${notes.startsWith('#') ? '' : `${NOTES_HEADING}\n\n`}${notes}\n`);
  const mode = statIfExists(path)?.mode;
  await makePrivateDir(dirname(path));
  await writeDurably(path, async (file) => {
    await file.writeFile(existing.includes('\r\n') ? text.replace(/\r?\n/g, '\r\n') : text);
    if (mode) await file.chmod(mode);
  });
  return path;
}

/** The lines that the user added to the file. Spaces at the end of a line are ignored, since editors change them. */
function linesAddedByUser(written: string[], lines: string[]): string {
  const left = written.map((line) => line.trimEnd()).filter(Boolean);
  const isOurs = (line: string): boolean => {
    const at = left.indexOf(line.trimEnd());
    if (at !== -1) left.splice(at, 1);
    return at !== -1 || (written.length === 0 && ALWAYS_OURS.test(line.trimEnd()));
  };
  return lines
    .filter((line) => !isOurs(line))
    .join('\n')
    .replace(/\n{3,}/g, '\n\n')
    .replace(/^\n+|\s+$/g, '');
}

async function findCheckpoint(savedAt: string | undefined, backupDir: string): Promise<Checkpoint | undefined> {
  for (const { folder, manifest } of savedAt ? await listSavedSessions(backupDir) : []) {
    const found = manifest && (await listCheckpoints(folder)).find((checkpoint) => checkpoint.savedAt === savedAt);
    if (found) return found;
  }
  return undefined;
}
