import { passThrough } from '../launch/pass-through.ts';
import { triedPrograms } from '../launch/recursion-guard.ts';
import type { Settings } from '../settings/schema.ts';
import { ownVersion } from '../system/fs/paths.ts';
import type { Exit } from '../system/process/exit.ts';
import { flushStdout } from '../system/text/stdio.ts';
import { helpText } from './help-text.ts';
import { exitWhenReaderLeaves, helpWidth, reportFailure, writeOut } from './output.ts';

/** Prints Claude Code's help or version, and then ours, which so stays on the screen. */
export async function describeBoth(mode: 'help' | 'version', args: string[], flags: Partial<Settings>): Promise<Exit> {
  const isOutermost = triedPrograms().length === 0;
  const exit = await passThrough(args, flags).catch((error: unknown) => {
    const code = reportFailure(error);
    return { code: mode === 'help' ? 0 : code };
  });
  exitWhenReaderLeaves();
  if (isOutermost) writeOut(mode === 'help' ? `\n${helpText(helpWidth())}` : `${ownVersion()} (claude-safe)`);
  await flushStdout();
  return exit;
}
