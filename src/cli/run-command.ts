import yargs from 'yargs';
import type { Settings } from '../settings/schema.ts';
import { hasCode, usageError } from '../system/errors.ts';
import { callingSession } from './calling-session.ts';
import { COMMANDS } from './commands/index.ts';

export async function runCommand(name: string, args: string[], flags: Partial<Settings>): Promise<void> {
  const loaded = await COMMANDS[name]?.load();
  if (!loaded) throw new Error(`There is no command "${name}".`);
  const sessionId = callingSession(process.env);
  if (sessionId) process.env.CLAUDE_SESSION_ID = sessionId;
  process.stdout.on('error', (error) => {
    // The reader, such as `head`, has seen enough.
    if (!hasCode(error, 'EPIPE')) throw error;
    process.exit();
  });
  await yargs(args)
    .scriptName('claude-safe')
    .locale('en')
    .parserConfiguration({ 'populate--': true, 'parse-positional-numbers': false, 'greedy-arrays': false })
    .command({ ...loaded.command(flags), describe: COMMANDS[name]?.summary })
    .option('json', { type: 'boolean', describe: 'Print JSON' })
    .option('backup-dir', { type: 'string', requiresArg: true, describe: 'Where session folders go' })
    .strict()
    .version(false)
    .help()
    .alias('help', 'h')
    .wrap(Math.min(process.stdout.columns || 100, 120))
    .exitProcess(false)
    .fail((message, error) => {
      if (error && error.name !== 'YError') throw error;
      throw usageError(`${message.replace(/\s+/g, ' ').replace(/\.$/, '')}.`, `See: claude-safe ${name} --help`);
    })
    .parseAsync();
}
