import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { projectsDir } from '../claude/paths.ts';
import { isUuid } from '../claude/session-id.ts';
import { folderTemplate, SESSION_ID_PLACEHOLDER } from '../store/backup-dir.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { ifExists } from '../system/errors.ts';
import { dataDir, isWithin, stateDir } from '../system/fs/paths.ts';
import { gitDirOf, repositoryRoot } from '../system/fs/repository.ts';
import { compareText } from '../system/text/plain.ts';
import { type Change, type Changes, listChanges } from './changes.ts';
import { writeContents } from './contents.ts';
import { isInnerPath } from './paths.ts';
import type { FileReader, ReadOptions } from './read-files.ts';
import { addRecord, readRecords } from './records.ts';
import { lossSchema, type State, stateSchema } from './states.ts';

/** What is uncommitted in a worktree at this moment. */
export type Uncommitted = Pick<State, 'root' | 'head' | 'branch' | 'files' | 'deleted' | 'leftOut'>;

/** `state` is the earlier one if nothing has changed since. */
export type Saved = { state: State; repositories: Changes['repositories'] };

export type SaveRequest = Omit<ReadOptions, 'writer'> & { folder: SessionFolder; root: string; reader: FileReader };

const SESSION_ID_LENGTH = 36;

/** The top of the git worktree that `path` is in, if any. */
export async function worktreeOf(path: string): Promise<string | undefined> {
  const root = repositoryRoot(path);
  // Some tools leave an empty `.git`, and a linked worktree can outlive its repository.
  return root && existsSync(join(gitDirOf(root), 'HEAD')) ? ifExists(realpath(root)) : undefined;
}

export async function saveState(request: SaveRequest, reason: string): Promise<Saved> {
  const { folder, root } = request;
  const createdAt = new Date().toISOString();
  const [changes, last] = await Promise.all([listChanges(root), lastState(folder, root)]);
  // The command may have reverted or removed files before git saw them, and nothing can tell which.
  if (request.commandBeganAt?.() !== undefined) changes.leftOut.push({ path: '.', reason: 'late' });
  const now = await writeContents(folder, (writer) => readUncommitted({ ...request, writer }, changes));
  const isSame = last && isDeepStrictEqual(last, { ...last, ...now });
  const state = isSame ? last : await addRecord(folder, 'states', { createdAt, reason, ...now });
  return { state, repositories: changes.repositories };
}

export async function readUncommitted(request: SaveRequest & ReadOptions, found: Changes): Promise<Uncommitted> {
  const { folder, root, reader } = request;
  const isOurs = ownFileTest(folder);
  const changes = found.changes.filter(({ path, kind }) => kind !== 'untracked' || !isOurs(join(root, path)));
  const usable = changes.filter(({ path }) => isInnerPath(path));
  const present = inOrderOfWorth(usable.filter(({ kind }) => kind !== 'deleted'));
  const { files, leftOut } = await reader.read(root, present, request);
  const misnamed = changes.flatMap(({ path }) => (isInnerPath(path) ? [] : { path, reason: 'name' }));
  const byPath = (a: { path: string }, b: { path: string }): number => compareText(a.path, b.path);
  return {
    root,
    head: found.head,
    branch: found.branch,
    files: files.sort(byPath),
    deleted: usable.flatMap(({ path, kind }) => (kind === 'deleted' ? path : [])).sort(),
    leftOut: [...found.leftOut, ...leftOut, ...misnamed].sort(byPath),
  };
}

/** Undefined after a loss: if the same files are there again, they have come back, and that is worth a state. */
async function lastState(folder: SessionFolder, root: string): Promise<State | undefined> {
  const { value: loss } = await readRecords(folder, 'losses', lossSchema).next();
  for await (const state of readRecords(folder, 'states', stateSchema))
    if (state.root === root && !state.isUndo) return state.id === loss?.stateId ? undefined : state;
  return undefined;
}

/** Edits come first. Of untracked files, those deep in a tree are the likeliest to have been generated. */
function inOrderOfWorth(changes: Change[]): string[] {
  return changes
    .map(({ path, kind }) => ({ path, rank: kind === 'tracked' ? 0 : path.split('/').length }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ path }) => path);
}

/** Backups and transcripts may lie inside the worktree. Saving them would make every state differ from the last. */
function ownFileTest({ backupDir }: SessionFolder): (path: string) => boolean {
  const [beforeId = ''] = folderTemplate(backupDir).split(SESSION_ID_PLACEHOLDER);
  const dirs = [projectsDir(), stateDir(), dataDir()];
  return (path) =>
    dirs.some((dir) => isWithin(path, dir)) ||
    (path.startsWith(beforeId) && isUuid(path.slice(beforeId.length, beforeId.length + SESSION_ID_LENGTH)));
}
