import type { Options } from 'yargs';

/** An option that must be followed by its value. */
export const textOption = (describe: string) => ({ type: 'string', requiresArg: true, describe }) as const;

/** What every command takes. */
export const COMMON_OPTIONS: Record<string, Options> = {
  json: { type: 'boolean', describe: 'Print JSON' },
  'backup-dir': textOption('Where backups go'),
  help: { type: 'boolean', alias: 'h', describe: 'Show this help' },
};
