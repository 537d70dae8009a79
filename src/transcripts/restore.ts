import { existsSync } from 'node:fs';
import { open, readFile, realpath, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { processWithSession } from '../claude/cli/open-sessions.ts';
import { projectsDir, sideDirOf } from '../claude/paths.ts';
import { findTranscript, projectDirFor } from '../claude/transcript/files.ts';
import { joinFiles } from '../claude/transcript/join.ts';
import { type Fault, repairLines } from '../claude/transcript/repair.ts';
import { readManifest } from '../store/manifest.ts';
import { liveRuns } from '../store/runs.ts';
import { lockDir, type SessionFolder } from '../store/session-folder.ts';
import { pathsOf, readIndex, type TranscriptIndex } from '../store/transcript-index.ts';
import { ifExists, SafeError } from '../system/errors.ts';
import { makePrivateDir, writeDurably } from '../system/fs/durable.ts';
import { parseJson } from '../system/fs/json-file.ts';
import { withLock } from '../system/fs/lock.ts';
import { readChunks, withFile, writeAll } from '../system/fs/ranges.ts';
import { stampOf } from '../system/fs/stamp.ts';
import { backUp } from './backup.ts';
import { healthOf } from './health.ts';
import { fullestHistory, historyAt, type Source, withoutUnusedRollbacks } from './restore-source.ts';
import { findSnapshot } from './snapshots.ts';

export type RestoreOptions = {
  cwd: string;
  snapshotId?: string;
  to?: string;
  repair?: boolean;
  /** The session's folders in backup dirs that it used before, oldest first. */
  earlierFolders?: SessionFolder[];
};

export type RestoreResult = {
  sessionId: string;
  path: string;
  bytes: number;
  snapshot: string | null;
  sideFiles: number;
  /** The snapshot, or with `to` the file, that holds what was replaced. */
  replaced: { snapshot: string } | { file: string } | null;
  repairs: Fault[];
};

export async function restoreSession(folder: SessionFolder, options: RestoreOptions): Promise<RestoreResult> {
  const home = await transcriptHome(folder, options.cwd);
  const target = options.to && !(await isSameFile(options.to, home)) ? options.to : home;
  const isInPlace = target === home;
  if (isInPlace) await refuseIfLive(folder.sessionId);
  if (options.snapshotId !== undefined) findSnapshot(await readIndex(folder), options.snapshotId);

  return withLock(lockDir(folder, 'restore'), async () => {
    const before = stampOf(target);
    const { snapshot: kept } = await backUp(folder, home, isInPlace && before ? { snapshot: 'pre-restore' } : {});
    const index = await readIndex(folder);
    // Asked to restore a file that lacks nothing, the user can only mean to undo a rollback.
    const undoesRollback = !options.repair && (await healthOf(index, home)) === 'ok';
    const source =
      options.snapshotId === undefined
        ? await fullestHistory(
            folder,
            undoesRollback ? withoutUnusedRollbacks(index) : index.generations,
            options.earlierFolders,
          )
        : await historyAt(folder, index, findSnapshot(index, options.snapshotId), isInPlace);
    const replaced = isInPlace ? kept && { snapshot: kept.id } : await keepReplaced(folder, target);
    const repairs: Fault[] = [];
    const lines = options.repair ? repaired(folder, source, repairs) : source();
    await writeLines(target, lines, () => {
      if (stampOf(target) === before) return;
      throw new SafeError('LIVE_SESSION', `${target} changed during the restore, so it was left as it is.`, {
        hint: 'End the program that is writing to it.',
      });
    });
    const sideFiles = isInPlace ? await restoreSideFiles(folder, index, sideDirOf(home)) : 0;
    if (isInPlace) await backUp(folder, home, { cause: options.snapshotId === undefined ? 'restored' : 'rolled-back' });
    const { size: bytes } = await stat(target);
    return {
      sessionId: folder.sessionId,
      path: target,
      bytes,
      snapshot: options.snapshotId ?? null,
      sideFiles,
      replaced: replaced ?? null,
      repairs,
    };
  });
}

/** Where `--resume` will look. On another machine the session's own folder may not exist, and then `cwd` stands in. */
async function transcriptHome(folder: SessionFolder, cwd: string): Promise<string> {
  const existing = await findTranscript(folder.sessionId);
  if (existing) return existing.path;
  const { project } = await readIndex(folder);
  const ranIn = (await readManifest(folder))?.cwd;
  const dir = project && ranIn && existsSync(ranIn) ? join(projectsDir(), project) : projectDirFor(cwd);
  return join(dir, `${folder.sessionId}.jsonl`);
}

async function refuseIfLive(sessionId: string): Promise<void> {
  const [run] = await liveRuns(sessionId);
  const pid = run ? (run.claude ?? run.supervisor).pid : await processWithSession(sessionId);
  if (pid === undefined) return;
  throw new SafeError('LIVE_SESSION', `Session ${sessionId} is open in process ${pid}.`, {
    hint: 'Exit it first. Until then, --to FILE writes a copy elsewhere.',
  });
}

function repaired(folder: SessionFolder, source: Source, repairs: Fault[]): AsyncIterable<Buffer> {
  return repairLines(source, {
    report: (fault) => repairs.push(fault),
    imagePath: (name) => join(folder.transcript, 'images', name),
    async saveImage(path, bytes) {
      await makePrivateDir(dirname(path));
      await writeDurably(path, bytes);
    },
  });
}

async function restoreSideFiles(folder: SessionFolder, index: TranscriptIndex, sideDir: string): Promise<number> {
  let restored = 0;
  for (const [name, generations] of Object.entries(index.side)) {
    const path = join(sideDir, name);
    // The backup has just been brought up to date, so a file with one generation and its full size is whole.
    if (generations.length === 1 && (await ifExists(stat(path)))?.size === generations[0]?.bytes) continue;
    const paths = pathsOf(folder.transcript, generations).filter((each) => existsSync(each));
    await writeLines(path, name.endsWith('.jsonl') ? joinFiles(paths) : bestVersion(name, paths));
    restored++;
  }
  return restored;
}

/** A JSON file is rewritten in normal use, so its latest valid version is the best. Any other is written only once. */
async function* bestVersion(name: string, paths: string[]): AsyncGenerator<Buffer> {
  const versions = await Promise.all(paths.map((path) => readFile(path)));
  const best = name.endsWith('.json')
    ? versions.findLast((bytes) => parseJson(bytes.toString()) !== undefined)
    : undefined;
  yield* best ? [best] : versions.slice(0, 1);
}

async function keepReplaced(folder: SessionFolder, path: string): Promise<{ file: string } | undefined> {
  const stats = await ifExists(stat(path));
  if (stats && !stats.isFile())
    throw new SafeError('NOT_A_FILE', `${path} is not a plain file.`, { hint: 'Give --to the name of a file.' });
  if (!stats?.size) return undefined;
  const file = join(folder.transcript, 'replaced', `${Date.now()}-${basename(path).slice(-100)}`);
  await withFile(open(path, 'r'), (original) => writeLines(file, readChunks(original, 0, stats.size)));
  return { file };
}

async function writeLines(path: string, lines: AsyncIterable<Buffer>, beforeReplacing?: () => void): Promise<void> {
  await makePrivateDir(dirname(path));
  await writeDurably(path, async (file) => {
    await writeAll(file, lines);
    await file.sync();
    beforeReplacing?.();
  });
}

async function isSameFile(a: string, b: string): Promise<boolean> {
  return ((await ifExists(realpath(a))) ?? a) === ((await ifExists(realpath(b))) ?? b);
}
