import { readFileSync } from 'node:fs';
import { passThrough } from '../launch/pass-through.ts';
import { triedPrograms } from '../launch/recursion-guard.ts';
import type { Settings } from '../settings/schema.ts';
import { ownVersion, packageFile } from '../system/fs/paths.ts';
import type { Exit } from '../system/process/exit.ts';
import { flushStdout } from '../system/text/stdio.ts';
import { COMMANDS } from './commands/index.ts';
import { reportFailure, writeOut } from './output.ts';

/** Puts our own help before Claude Code's, or our version after its own. */
export async function describeBoth(mode: 'help' | 'version', args: string[], flags: Partial<Settings>): Promise<Exit> {
  const isOutermost = triedPrograms().length === 0;
  if (mode === 'help' && isOutermost) writeOut(helpText());
  await flushStdout();
  const exit = await passThrough(args, flags).catch((error: unknown) => {
    const code = reportFailure(error);
    return { code: mode === 'help' ? 0 : code };
  });
  if (mode === 'version' && isOutermost) writeOut(`${ownVersion()} (claude-safe)`);
  await flushStdout();
  return exit;
}

function helpText(): string {
  const commands = Object.entries(COMMANDS).map(([name, { summary }]) => `  ${name.padEnd(24)}${summary}`);
  return readFileSync(packageFile('config/help.txt'), 'utf8').replace('{commands}', commands.join('\n'));
}
