import yargs from 'yargs';
import type { Settings } from '../settings/schema.ts';
import { usageError } from '../system/errors.ts';
import { callingSession } from './calling-session.ts';
import { COMMANDS } from './commands/index.ts';
import { COMMON_OPTIONS } from './common-options.ts';
import { exitWhenReaderLeaves, helpWidth } from './output.ts';

const ARGUMENT_MISSING = 'An argument is missing (%s of %s given)';

/** The keys are yargs' own messages. Its types leave out the form that has a singular and a plural. */
const PLAINER_ERRORS = {
  'Not enough non-option arguments: got %s, need at least %s': { one: ARGUMENT_MISSING, other: ARGUMENT_MISSING },
  'Invalid values:': 'Wrong value:',
  'Argument: %s, Given: %s, Choices: %s': 'the %s cannot be %s. Choose from %s',
} as unknown as Record<string, string>;

export async function runCommand(name: string, args: string[], flags: Partial<Settings>): Promise<void> {
  const loaded = await COMMANDS[name]?.load();
  if (!loaded) throw new Error(`There is no command "${name}".`);
  const sessionId = callingSession(process.env);
  if (sessionId) process.env.CLAUDE_SESSION_ID = sessionId;
  exitWhenReaderLeaves();
  await yargs(args)
    .scriptName('claude-safe')
    .locale('en')
    .updateStrings(PLAINER_ERRORS)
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
