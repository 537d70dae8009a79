import type { Invocation } from '../claude/arguments.ts';
import type { Settings } from '../settings/schema.ts';
import { explain } from '../system/errors.ts';
import { ownVersion } from '../system/paths.ts';
import type { Exit } from '../terminal/child.ts';
import { startDirectly } from '../terminal/direct.ts';
import { flushStdout } from '../terminal/screen.ts';
import { nextProgram, notingProgram, triedPrograms } from './chain.ts';
import { helpText } from './help.ts';
import { reportFailure, warn, writeOut } from './output.ts';
import { readSettings } from './settings.ts';

/** Runs Claude Code with nothing of ours added, as for its subcommands. */
export async function passThrough(args: string[], flags: Partial<Settings>, mode: Invocation['mode']): Promise<Exit> {
  const isOutermost = triedPrograms().length === 0;
  if (mode === 'help' && isOutermost) writeOut(helpText());
  await flushStdout();
  const exit = await runClaude(args, flags).catch((error: unknown) => {
    const code = reportFailure(error);
    return { code: mode === 'help' ? 0 : code };
  });
  if (mode === 'version' && isOutermost) writeOut(`${ownVersion()} (claude-safe)`);
  await flushStdout();
  return exit;
}

async function runClaude(args: string[], flags: Partial<Settings>): Promise<Exit> {
  // A mistake in our settings must not stand between the user and `claude doctor`.
  const { claudePath } = await readSettings(flags).catch((error: unknown) => {
    warn(explain(error));
    return flags;
  });
  const file = nextProgram(claudePath);
  return (await startDirectly({ file, args, env: notingProgram(file, process.env) })).exited;
}
