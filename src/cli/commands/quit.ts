import { resumeCommandOf } from '../../keep-going/resume-command.ts';
import { describeLabel, findSession, labelOf, sessionToChange } from '../../launch/find-session.ts';
import { ask } from '../../protocol/client.ts';
import { liveRuns } from '../../store/runs.ts';
import { SafeError } from '../../system/errors.ts';
import { printable } from '../../system/text/plain.ts';
import { waitUntil } from '../../system/time.ts';
import { defineCommand } from '../command.ts';
import { sessionArgument } from '../session-argument.ts';

const ENDING_MS = 30_000;

export const command = defineCommand({
  usage: 'quit [session]',
  examples: [['$0 quit', 'End the session that is running in this folder']],
  options: (parser) => parser.positional('session', sessionArgument),
  async run({ session }, context) {
    const { id, folder } = await findSession(await sessionToChange(session, context), context);
    const label = await labelOf(folder);
    const runs = await liveRuns(id);
    if (runs.length === 0)
      throw new SafeError('NOT_LIVE', `Session ${describeLabel(id, label)} is not running under claude-safe.`, {
        hint: '"claude-safe sessions" shows which are.',
      });
    for (const { dir } of runs) await ask(dir, 'quit', {});
    const ended = await waitUntil(async () => (await liveRuns(id)).length === 0, ENDING_MS, 100);
    return { sessionId: id, ...label, ended, resumeCommand: await resumeCommandOf(id) };
  },
  show: ({ sessionId, ended, resumeCommand, ...label }) =>
    ended
      ? `Ended session ${describeLabel(sessionId, label)}. To go on: ${printable(resumeCommand)}`
      : `Session ${describeLabel(sessionId, label)} was asked to end, but is still running.`,
  exitCode: ({ ended }) => (ended ? 0 : 1),
});
