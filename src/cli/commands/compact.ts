import { resumeCommandOf } from '../../keep-going/resume-command.ts';
import { describeLabel, findSession, labelOf, sessionToChange } from '../../launch/find-session.ts';
import { ask } from '../../protocol/client.ts';
import { compactInput } from '../../protocol/messages.ts';
import { RUN_DIR_VARIABLE } from '../../store/run-dir.ts';
import { liveRuns } from '../../store/runs.ts';
import { SafeError } from '../../system/errors.ts';
import { printable } from '../../system/text/plain.ts';
import { defineCommand } from '../command.ts';
import { textOption } from '../common-options.ts';
import { parseInput } from '../parse-input.ts';
import { sessionArgument } from '../session-argument.ts';

export const command = defineCommand({
  usage: 'compact [session]',
  examples: [['$0 compact --preserve "the API design"', 'Compact when the turn ends, then carry on']],
  options: (parser) =>
    parser
      .positional('session', sessionArgument)
      .option('preserve', textOption('What the summary must keep'))
      .option('clear', { type: 'boolean', describe: 'Clear instead, with no summary' })
      .option('resume', {
        type: 'boolean',
        default: true,
        describe: 'Start the next turn afterwards; --no-resume does not',
      }),
  async run({ session, preserve, clear, resume }, context) {
    const request = parseInput(compactInput, { preserve, clear, resume });
    const { id, folder } = await findSession(await sessionToChange(session, context), context);
    const runs = await liveRuns(id);
    // A session may be open twice, and an agent means its own.
    const run = runs.find(({ dir }) => dir === process.env[RUN_DIR_VARIABLE]) ?? runs[0];
    if (!run)
      throw new SafeError('NOT_LIVE', `Session ${id} is not running under claude-safe.`, {
        hint: `Open it first: ${await resumeCommandOf(id)}`,
      });
    return { sessionId: id, ...(await labelOf(folder)), message: await ask(run.dir, 'compact', request) };
  },
  show: ({ sessionId, message, ...label }) => `${printable(message)}\nSession ${describeLabel(sessionId, label)}`,
});
