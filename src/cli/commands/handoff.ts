import { CONTEXT_LIMIT } from '../../claude/hooks/config.ts';
import { briefOf } from '../../handoff/saved-brief.ts';
import { findSession } from '../../launch/find-session.ts';
import { printable } from '../../system/text/plain.ts';
import { defineCommand } from '../command.ts';
import { sessionArgument } from '../session-argument.ts';

export const command = defineCommand({
  usage: 'handoff [session]',
  examples: [['$0 handoff', "What the agent would be told on resuming this folder's latest session"]],
  options: (parser) =>
    parser.positional('session', sessionArgument).option('full', {
      type: 'boolean',
      describe: "Print all of it, without the size limit that the agent's copy has",
    }),
  async run({ session, full }, context) {
    const { id, folder } = await findSession(session, context);
    const limit = full ? Number.POSITIVE_INFINITY : CONTEXT_LIMIT;
    return {
      sessionId: id,
      brief: await briefOf(folder, { settings: await context.settings(), cwd: context.cwd, limit }),
    };
  },
  show: ({ brief }) => printable(brief),
});
