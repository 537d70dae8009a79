import type { Digest } from '../claude/transcript/digest.ts';
import { listLooseAgentFiles } from '../claude/transcript/side-files.ts';
import { writeHeadline } from '../store/headline.ts';
import { type Manifest, updateManifest } from '../store/manifest.ts';
import { updateSecondHome } from '../store/second-home.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import type { Generation, Snapshot } from '../store/transcript-index.ts';
import { TranscriptReader } from '../store/transcript-reader.ts';
import { type Damage, Mirror } from './mirror.ts';

export type BackupResult = { snapshot: Snapshot | undefined; damage: Damage | undefined };

/** Updates a session's backup once, from outside its run. A `cause` says that we have just replaced the original. */
export async function backUp(
  folder: SessionFolder,
  transcriptPath: string,
  options: { snapshot?: string; cause?: Generation['cause'] } = {},
): Promise<BackupResult> {
  let damage: Damage | undefined;
  const source = { transcriptPath };
  const onDamage = (found: Damage): void => {
    damage = found;
  };
  const reader = options.cause ? TranscriptReader.fresh(folder) : await TranscriptReader.load(folder);
  await reader.read(transcriptPath, { checksEdits: true });
  await saveDigest(folder, reader.conversation.digest());
  const mirror = new Mirror({
    folder,
    source,
    onDamage,
    owns: () => reader.conversation.latest.owns,
    extraSideFiles: await listLooseAgentFiles(transcriptPath, folder.sessionId),
  });
  try {
    const snapshot = await mirror.save(options);
    await reader.save();
    await updateSecondHome(folder);
    return { snapshot, damage };
  } finally {
    await mirror.close();
  }
}

/** Stores the title, times and counts that `sessions` shows, so that it need not read the transcript. */
export async function saveDigest(folder: SessionFolder, digest: Digest): Promise<void> {
  await updateManifest(folder, (manifest) => noteDigest(manifest, digest));
  await writeHeadline(folder, digest);
}

function noteDigest(manifest: Manifest, digest: Digest): void {
  // The first backup of an old session takes the transcript's time, or it would be listed as the latest.
  const isNew = manifest.cwd === undefined && manifest.activeAt === manifest.createdAt;
  if (digest.activeAt && (isNew || digest.activeAt > manifest.activeAt)) manifest.activeAt = digest.activeAt;
  manifest.cwd ??= digest.cwd;
  manifest.compactionCount = Math.max(manifest.compactionCount, digest.compactions);
}
