import yargs from 'yargs';
import type { Settings } from '../settings/schema.ts';
import { usageError } from '../system/errors.ts';
import { callingSession } from './calling-session.ts';
import { COMMANDS } from './commands/index.ts';
import { COMMON_OPTIONS } from './common-options.ts';
import { exitWhenReaderLeaves, helpWidth } from './output.ts';

export async function runCommand(name: string, args: string[], flags: Partial<Settings>): Promise<void> {
  const loaded = await COMMANDS[name]?.load();
  if (!loaded) throw new Error(`There is no command "${name}".`);
  const sessionId = callingSession(process.env);
  if (sessionId) process.env.CLAUDE_SESSION_ID = sessionId;
  exitWhenReaderLeaves();
  await yargs(args)
    .scriptName('claude-safe')
    .locale('en')
    .parserConfiguration({ 'populate--': true, 'parse-positional-numbers': false, 'greedy-arrays': false })
    .command({ ...loaded.command(flags), describe: COMMANDS[name]?.summary })
    .options(COMMON_OPTIONS)
    .strict()
    .version(false)
    .wrap(helpWidth())
    .exitProcess(false)
    .fail((message, error) => {
      if (error && error.name !== 'YError') throw error;
      throw usageError(`${message.replace(/\s+/g, ' ').replace(/\.$/, '')}.`, `See: claude-safe ${name} --help`);
    })
    .parseAsync();
}
