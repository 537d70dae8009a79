import { dirname, relative } from 'node:path';
import { isCheckpointName } from '../handoff/checkpoint.ts';
import { LEDGER_DIR } from '../replica/contents.ts';
import type { Manifest } from '../store/manifest.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { allGenerations } from '../store/transcript-index.ts';
import { isTemporaryName } from '../system/fs/durable.ts';
import type { SizedFile } from '../system/fs/tree.ts';
import { listFiles } from '../system/fs/tree.ts';
import { isRecordingName } from '../terminal/recording.ts';
import { readOrRebuildIndex } from '../transcripts/rebuild-index.ts';
import { isSavedFileName } from '../worktree/records.ts';

const FIXED_NAMES = [
  '.gitignore',
  'journal.jsonl',
  'current-task.md',
  'current-task.json',
  'transcript/briefs.jsonl',
  'transcript/digest.json',
  'transcript/standing.json',
  'transcript/undelivered.txt',
  'transcript/account.json',
  'transcript/conversation.json',
];
const NAME_PATTERNS =
  /^(transcript\/(fragment-\d+-[0-9a-f]{8}\.txt|(images|pasted)\/[0-9a-f]{16}\.[a-z]+|replaced\/\d{13}-[^/]+)|\.locks\/\w+\/\d+\+[^/]+)$/;

/**
 * The files that we wrote in a session's folder. The index and the manifest come last, so that an interrupted removal
 * can be repeated.
 */
export async function listOwnFiles(folder: SessionFolder, manifest: Manifest): Promise<SizedFile[]> {
  const copies = allGenerations(await readOrRebuildIndex(folder)).map(({ file }) => `transcript/${file}`);
  const lists = ['transcript/index.json', 'manifest.json'];
  const named = new Set([...FIXED_NAMES, ...lists, ...copies, ...manifest.tasks.map(({ backupFile }) => backupFile)]);
  const nameOf = ({ path }: SizedFile): string => relative(folder.path, path);
  const isOwn = (file: SizedFile): boolean => {
    const [parent, base] = [dirname(file.path), file.path.slice(dirname(file.path).length + 1)];
    const isPatterned =
      isSavedFileName(nameOf(file)) ||
      nameOf(file).startsWith(`${LEDGER_DIR}/`) ||
      (parent === folder.terminal && isRecordingName(base)) ||
      (parent === folder.checkpoints && isCheckpointName(base));
    return named.has(nameOf(file)) || NAME_PATTERNS.test(nameOf(file)) || isPatterned || isTemporaryName(base);
  };
  return (await listFiles(folder.path))
    .filter(isOwn)
    .sort((a, b) => lists.indexOf(nameOf(a)) - lists.indexOf(nameOf(b)));
}
