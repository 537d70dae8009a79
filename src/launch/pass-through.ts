import { withoutOurPrefix } from '../claude/cli/environment.ts';
import { loadSettings } from '../settings/load.ts';
import type { Settings } from '../settings/schema.ts';
import { explain } from '../system/errors.ts';
import type { Exit } from '../system/process/exit.ts';
import { warn } from '../system/text/stdio.ts';
import { forwardSignals } from '../terminal/child.ts';
import { startDirectly } from '../terminal/direct.ts';
import { nextProgram, notingProgram } from './recursion-guard.ts';

/** Runs Claude Code with nothing of ours added, as for its subcommands. */
export async function passThrough(args: string[], flags: Partial<Settings>): Promise<Exit> {
  // A mistake in our settings must not stand between the user and `claude doctor`.
  const { claudePath } = await loadSettings(flags).catch((error: unknown) => {
    warn(explain(error));
    return flags;
  });
  const file = nextProgram(claudePath);
  const child = await startDirectly({ file, args, env: notingProgram(file, withoutOurPrefix(process.env)) });
  forwardSignals(child.signal);
  return child.exited;
}
