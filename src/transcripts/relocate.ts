import { existsSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { sideDirOf } from '../claude/paths.ts';
import { findTranscript, transcriptPathFor } from '../claude/transcript/files.ts';
import { readLaunch, writeLaunch } from '../store/launches.ts';
import { updateManifest } from '../store/manifest.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { readIndex, writeIndex } from '../store/transcript-index.ts';
import { ifExists } from '../system/errors.ts';
import { makePrivateDir } from '../system/fs/durable.ts';
import { shellQuote } from '../system/text/plain.ts';
import { backUp } from './backup.ts';

/** Moves a session to the working folder `cwd`, along with whatever files Claude Code still has of it. */
export async function relocate(folder: SessionFolder, cwd: string): Promise<void> {
  const from = (await findTranscript(folder.sessionId))?.path;
  const to = transcriptPathFor(cwd, folder.sessionId);
  if (from && from !== to) {
    // The user may have copied the session there by hand. The restore that follows joins the two from our backup.
    if (existsSync(to)) await backUp(folder, to);
    await backUp(folder, from);
    await makePrivateDir(dirname(to));
    // The transcript moves last. If the move is interrupted, a second try finds the side files beside it.
    if (!existsSync(sideDirOf(to))) await ifExists(rename(sideDirOf(from), sideDirOf(to)));
    await ifExists(rename(from, to));
  }
  await updateManifest(folder, (manifest) => {
    manifest.cwd = cwd;
  });
  const launch = await readLaunch(folder.sessionId);
  if (launch) await writeLaunch(folder.sessionId, { ...launch, cwd });
  const index = await readIndex(folder);
  if (index.project) await writeIndex(folder, { ...index, project: basename(dirname(to)) });
}

export function commandToMove(sessionId: string, dir: string): string {
  return `claude-safe restore ${sessionId} --move-to ${shellQuote(dir)}`;
}
