import { resolve } from 'node:path';
import { sessionsLostWithClaudeDir } from '../../retention/returned.ts';
import { usageError } from '../../system/errors.ts';
import { abbreviateHome, expandHome, realPathOf } from '../../system/fs/paths.ts';
import { count } from '../../system/text/format.ts';
import { printable } from '../../system/text/plain.ts';
import { warn } from '../../system/text/stdio.ts';
import { commandToMove } from '../../transcripts/relocate.ts';
import type { RestoredOrNot } from '../../transcripts/restore-all.ts';
import { foldersLeftBelow, restoreAll } from '../../transcripts/restore-all.ts';
import { restoreMemory } from '../../worktree/memory.ts';
import { listSome } from '../../worktree/wording.ts';
import { defineCommand } from '../command.ts';
import { textOption } from '../common-options.ts';
import type { Style } from '../output.ts';
import { sessionArgument } from '../session-argument.ts';
import { describeOne, restoreOne } from './restore-one.ts';

export const command = defineCommand({
  usage: 'restore [session]',
  examples: [
    ['$0 restore', "Put back this folder's latest session that has lost something"],
    ['$0 restore 3f2a --snapshot 2', 'Undo a compaction'],
    ['$0 restore --all --from ~/old/place', 'After the project was moved'],
    ['$0 restore 3f2a --repair', 'Make it resumable, with images moved to files'],
  ],
  options: (parser) =>
    parser
      .positional('session', sessionArgument)
      .option('snapshot', textOption('Restore this snapshot, byte for byte'))
      .option('to', textOption("Write to this file, and leave Claude Code's transcript as it is"))
      .option('all', { type: 'boolean', describe: 'Every missing session of this project' })
      .option('from', textOption('With --all: bring over the sessions that ran in this old folder'))
      .option('move-to', textOption('Move the session to this project folder'))
      .option('repair', { type: 'boolean', describe: 'Fix the records that would make a resume fail' })
      .option('from-brief', {
        type: 'boolean',
        describe: 'For a session too long to compact: go on with only a brief of the work',
      }),
  async run({ all, from, ...request }, context) {
    const { session, snapshot, to, repair, fromBrief, moveTo } = request;
    if (moveTo !== undefined && (to !== undefined || !session))
      throw usageError(
        '--move-to needs a session, and cannot be used with --to.',
        '"claude-safe sessions --all" lists them.',
      );
    if (from !== undefined && !all)
      throw usageError('--from needs --all.', 'For one session: claude-safe restore SESSION --move-to .');
    if (!all) return restoreOne(request, context);
    if (session || snapshot || to || repair || fromBrief)
      throw usageError('--all takes no session, and no option but --from.', 'Restore that session by itself.');
    const { backupDir } = await context.settings();
    const former = from && realPathOf(resolve(expandHome(from)));
    const outcomes = await restoreAll(backupDir, context.cwd, former);
    for (const dir of former ? await foldersLeftBelow(backupDir, former, context.cwd) : [])
      warn(`The sessions of ${dir} were left there. To bring them here too, give that folder to --from.`);
    const notes = [...(await restoreMemory(backupDir, context.cwd)), ...(await describeLostElsewhere(backupDir))];
    // The JSON is a list of sessions, and leaves out a property of the list itself.
    for (const note of context.json ? notes : []) warn(note);
    return Object.assign(outcomes, { notes });
  },
  show: (result, style) =>
    Array.isArray(result) ? [describeAll(result, style), ...result.notes] : describeOne(result, style),
  exitCode: (result) => Number(Array.isArray(result) && result.some((each) => 'error' in each)),
});

function describeAll(outcomes: RestoredOrNot[], style: Style): string {
  if (outcomes.length === 0)
    return 'No session of this project is missing. If its folder had another name: claude-safe restore --all --from OLD_FOLDER';
  const failures = outcomes.flatMap((each) =>
    'error' in each ? style.red(`${each.sessionId} was not restored. ${printable(each.error)}`) : [],
  );
  const undoing = outcomes.flatMap((each) =>
    'movedFrom' in each && each.movedFrom ? `  ${printable(commandToMove(each.sessionId, each.movedFrom))}` : [],
  );
  return [
    ...failures,
    ...(undoing.length > 0 ? [`Moved ${count(undoing.length, 'session')} here. To undo that:`, ...undoing] : []),
    `Restored ${count(outcomes.length - failures.length, 'session')}. To go on: claude-safe --continue, or --resume to choose.`,
  ].join('\n');
}

async function describeLostElsewhere(backupDir: string): Promise<string[]> {
  const dirs = new Set((await sessionsLostWithClaudeDir(backupDir)).map(({ cwd }) => abbreviateHome(cwd)));
  return dirs.size === 0 ? [] : [`Other projects have lost sessions too. Run this again in: ${listSome([...dirs])}`];
}
