import { inProjectAround } from '../../claude/project.ts';
import type { SessionRow } from '../../export/session-rows.ts';
import { listSessionRows } from '../../export/session-rows.ts';
import { findWork } from '../../launch/find-session.ts';
import type { Reopening } from '../../launch/reopen.ts';
import { reopen } from '../../launch/reopen.ts';
import type { SessionFolder } from '../../store/session-folder.ts';
import { folderFor } from '../../store/sessions.ts';
import { SafeError, usageError } from '../../system/errors.ts';
import { oneLine, printable, shorten } from '../../system/text/plain.ts';
import type { CommandContext } from '../command.ts';
import { defineCommand } from '../command.ts';
import type { Style } from '../output.ts';

export const command = defineCommand({
  usage: 'reopen [session]',
  examples: [
    ['$0 reopen --all', 'After a reboot, start every --keep-going run that was cut off'],
    ['$0 reopen 3f2a', 'Only this one'],
  ],
  options: (parser) =>
    parser
      .positional('session', {
        type: 'string',
        describe: 'An id or its start. By default, the one cut off in this project',
      })
      .option('all', { type: 'boolean', describe: 'Every run that was cut off, in any project' }),
  async run({ session, all }, context): Promise<Reopening[]> {
    if (session && all) throw usageError('--all cannot be used with a session.', 'Give one or the other.');
    const folders = session ? (await findWork(session, context)).slice(-1) : await findCutOff(context, all);
    const results: Reopening[] = [];
    for (const folder of folders) results.push(await reopen(folder));
    return results;
  },
  show(results, style) {
    if (results.length === 0) return 'No run was cut off. "claude-safe sessions --all" says how each one ended.';
    const hasReopened = results.some(({ result }) => result === 'reopened');
    const hint =
      '\n"claude-safe sessions --all" shows how they are doing, and "claude-safe --resume SESSION" joins one.';
    return [...results.map((result) => describe(result, style)), ...(hasReopened ? [hint] : [])].join('\n');
  },
  exitCode: (results) => Number(results.some(({ result }) => result === 'failed')),
});

async function findCutOff({ settings, cwd }: CommandContext, isEverywhere = false): Promise<SessionFolder[]> {
  const { backupDir } = await settings();
  const isHere = inProjectAround(cwd);
  const rows = (await listSessionRows(backupDir)).filter(
    ({ outcome, health, project }) =>
      outcome === 'cut-off' && health !== 'purged' && (isEverywhere || isHere(project ?? cwd)),
  );
  if (rows.length > 1 && !isEverywhere)
    throw new SafeError('AMBIGUOUS_SESSION', `${rows.length} runs were cut off in this project.`, {
      hint: `Name one, or give --all:${rows.map((row) => `\n  ${label(row)}`).join('')}`,
    });
  return Promise.all(rows.map(({ sessionId }) => folderFor(backupDir, sessionId)));
}

function describe(reopening: Reopening, style: Style): string {
  const { result, why, command } = reopening;
  const word = { reopened: style.green('Reopened'), left: 'Left', failed: style.red('Could not reopen') }[result];
  return `${word} ${label(reopening)}.${why ? ` ${oneLine(why)}` : ''}${command ? `\n  To go on: ${printable(command)}` : ''}`;
}

function label({ sessionId, title }: Pick<SessionRow, 'sessionId' | 'title'>): string {
  return `${sessionId.slice(0, 8)}${title ? ` "${shorten(oneLine(title), 50)}"` : ''}`;
}
