import { mkdir, realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import { hasCode, usageError } from '../../../system/errors.ts';
import { abbreviateHome, expandHome } from '../../../system/fs/paths.ts';
import { count } from '../../../system/text/format.ts';
import { oneLine, shellQuote } from '../../../system/text/plain.ts';
import { restoreFiles } from '../../../worktree/restore.ts';
import { worktreeOf } from '../../../worktree/save.ts';
import { type FoundState, listLosses, type State } from '../../../worktree/states.ts';
import { selectPaths, type Target, targetAround, targetAt } from '../../../worktree/target.ts';
import { describeLeftOut, listSome } from '../../../worktree/wording.ts';
import { defineCommand } from '../../command.ts';
import { textOption } from '../../common-options.ts';
import { describeCommit, pathsOf, stateArguments, stateNamed } from './state-argument.ts';

export const restore = defineCommand({
  usage: 'restore <id> [paths..]',
  summary: "Write a state's files back, after saving what they replace",
  examples: [
    ['$0 files restore 4be1c09a7d', 'Bring back every file of the state'],
    ['$0 files restore 4be1 src/app.ts --to /tmp/old', 'Write one of them to another folder'],
  ],
  options: (parser) =>
    stateArguments(parser)
      .option('to', textOption('Write below this folder, not in the worktree'))
      .option('lost', { type: 'boolean', describe: 'Only the files whose changes a command destroyed' }),
  async run(args, context) {
    const { cwd } = context;
    const found = await stateNamed(args.id, context);
    const around = args.to === undefined ? await targetAround(cwd, found.state) : undefined;
    const root = around?.root ?? (await worktreeOf(cwd)) ?? cwd;
    const state = selectPaths(args.lost ? await onlyLost(found) : found.state, pathsOf(args), { cwd, root });
    const target = around ?? (await folderNamed(args.to ?? ''));
    const result = await restoreFiles(found, state.files, target);
    const undo = ['claude-safe files restore', result.undoId, ...(around ? [] : ['--to', shellQuote(target.root)])];
    const { id, head, branch, deleted, leftOut } = state;
    return {
      id,
      to: target.root,
      ...result,
      undo: result.undoId && undo.join(' '),
      deleted,
      leftOut,
      headMoved:
        (around || target.head) && target.head !== head
          ? { from: { head, branch }, to: { head: target.head, branch: target.branch } }
          : null,
    };
  },
  show({ id, to, restored, unchanged, failed, undo, deleted, leftOut, headMoved }, style) {
    const where = oneLine(abbreviateHome(to));
    const warnings = [
      headMoved &&
        oneLine(
          `HEAD has moved from ${describeCommit(headMoved.from)} to ${describeCommit(headMoved.to)}. Files come back whole, so check with "git diff" that they undo no later commit.`,
        ),
      deleted.length > 0 && `A restore removes nothing. These were deleted in the state: ${listSome(deleted)}.`,
      leftOut.length > 0 && `Left out of the state: ${listSome(leftOut.map(describeLeftOut))}.`,
    ];
    return [
      restored.length > 0
        ? `Restored ${count(restored.length, 'file')} to ${where}: ${listSome(restored)}.`
        : unchanged.length + failed.length === 0 && `State ${id} holds no file to restore.`,
      unchanged.length > 0 && `${count(unchanged.length, 'file was', 'files were')} already as saved.`,
      ...failed.map(({ path, reason }) => style.red(oneLine(`${path} was not restored. ${reason}`))),
      ...warnings.map((line) => line && style.yellow(line)),
      undo ? `To undo: ${oneLine(undo)}` : restored.length > 0 && 'Nothing was replaced. To undo, remove those files.',
    ];
  },
  exitCode: ({ failed }) => (failed.length > 0 ? 1 : 0),
});

async function onlyLost({ folder, state }: FoundState): Promise<State> {
  const lost = new Set((await listLosses(folder)).flatMap(({ stateId, paths }) => (stateId === state.id ? paths : [])));
  return { ...state, files: state.files.filter(({ path }) => lost.has(path)), deleted: [] };
}

async function folderNamed(to: string): Promise<Target> {
  if (!to) throw usageError('--to needs a folder.', 'For example: --to /tmp/old');
  const dir = resolve(expandHome(to));
  try {
    await mkdir(dir, { recursive: true });
  } catch (error) {
    throw hasCode(error, 'EEXIST') ? usageError(`${dir} is a file.`, 'Give --to a folder.') : error;
  }
  return targetAt(await realpath(dir));
}
