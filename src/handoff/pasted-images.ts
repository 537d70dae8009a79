// A compaction drops the images that the user pasted. The brief names a file for each, so that the agent can look again.

import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Utterance } from '../claude/transcript/digest.ts';
import { findTranscript } from '../claude/transcript/files.ts';
import { ownCopyOfImage } from '../claude/transcript/image-files.ts';
import { joinAsTheyStand } from '../claude/transcript/join.ts';
import { readWholeStep } from '../claude/transcript/steps.ts';
import { wholeHistory } from '../store/history.ts';
import { updateManifest } from '../store/manifest.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { workUpTo } from '../store/work.ts';
import { makePrivateDir, writeDurably } from '../system/fs/durable.ts';

const MOST_MESSAGES = 10;
/** The search reads the transcript, which can be hundreds of megabytes, while Claude Code waits for the brief. */
const SEARCH_MS = 2000;

/** The files of the latest messages' images, by the id of each message. */
export async function findPastedImages(folder: SessionFolder, said: Utterance[]): Promise<Map<string, string[]>> {
  const found = new Map<string, string[]>();
  const wanted = new Set(said.flatMap(({ id, images }) => (images ? id : [])).slice(-MOST_MESSAGES));
  const deadline = Date.now() + SEARCH_MS;
  for (const part of wanted.size > 0 ? (await workUpTo(folder, 'work')).parts.toReversed() : []) {
    const transcriptPath = (await findTranscript(part.sessionId))?.path;
    for await (const line of joinAsTheyStand((await wholeHistory(part, transcriptPath)).main)) {
      if (wanted.size === 0 || Date.now() > deadline) return found;
      if (!line.includes('"image"') || ![...wanted].some((id) => line.includes(id))) continue;
      const step = readWholeStep(line);
      if (!step.id || !wanted.delete(step.id)) continue;
      const paths: string[] = [];
      for (const entry of step.entries)
        if (entry.kind === 'image') paths.push(await fileFor(entry, folder, transcriptPath));
      found.set(step.id, paths);
    }
  }
  return found;
}

async function fileFor(
  { mediaType, base64 }: { mediaType: string; base64: string },
  folder: SessionFolder,
  transcriptPath: string | undefined,
): Promise<string> {
  const bytes = Buffer.from(base64, 'base64');
  const [sha256, extension] = [hash('sha256', bytes), /^image\/([a-z]+)$/.exec(mediaType)?.[1] ?? 'png'];
  const claudes = transcriptPath && ownCopyOfImage(transcriptPath, sha256, extension);
  if (claudes && existsSync(claudes)) return claudes;
  const ours = join(folder.transcript, 'pasted', `${sha256.slice(0, 16)}.${extension}`);
  if (existsSync(ours)) return ours;
  await updateManifest(folder);
  await makePrivateDir(dirname(ours));
  await writeDurably(ours, (file) => file.writeFile(bytes));
  return ours;
}
