import { join } from 'node:path';
import { givenConfigDir } from '../../claude/paths.ts';
import type { CallPayload } from '../../handoff/call-user.ts';
import { OUTCOME_OF } from '../../handoff/call-user.ts';
import { findUserHook, runUserHook } from '../../handoff/user-hooks.ts';
import { sessionFolder } from '../../store/session-folder.ts';
import { SafeError } from '../../system/errors.ts';
import { abbreviateHome } from '../../system/fs/paths.ts';
import { printable } from '../../system/text/plain.ts';
import { defineCommand } from '../command.ts';

const NO_SESSION = '00000000-0000-4000-8000-000000000000';
const REASONS = Object.keys(OUTCOME_OF) as CallPayload['reason'][];

export const command = defineCommand({
  usage: 'try-hook [reason]',
  examples: [
    ['$0 try-hook', 'Call your run-needs-you hook now, as if a run had finished'],
    ['$0 try-hook dialog', 'As if a run were waiting at a dialog'],
  ],
  options: (parser) => parser.positional('reason', { choices: REASONS, describe: 'By default, finished' }),
  async run({ reason = 'finished' }, { settings, cwd }) {
    const path = findUserHook('run-needs-you');
    if (!path)
      throw new SafeError('NO_HOOK', 'You have no run-needs-you hook.', {
        hint: `Write ${abbreviateHome(join(givenConfigDir(), 'hooks/run-needs-you.ts'))}; docs/keep-going.md has an example.`,
      });
    const { backupDir, hookTimeoutSeconds } = await settings();
    const payload: CallPayload = {
      reason,
      outcome: OUTCOME_OF[reason],
      message: 'This is a test of your hook.',
      openTodos: 0,
      runningCommands: [],
      title: 'claude-safe try-hook',
      sessionId: NO_SESSION,
      backupDir: sessionFolder(backupDir, NO_SESSION).path,
      cwd,
    };
    const { printed } = await runUserHook(path, payload, { cwd, seconds: hookTimeoutSeconds });
    return { hook: path, payload, printed };
  },
  show: ({ hook, payload, printed }) =>
    printable(
      [
        `Called ${abbreviateHome(hook)}, and it returned without an error. It was given:`,
        JSON.stringify(payload, null, 2),
        ...(printed.trim() ? ['It printed:', printed] : []),
      ].join('\n'),
    ),
});
