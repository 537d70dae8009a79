import type { Options } from 'yargs';

/** What every command takes. */
export const COMMON_OPTIONS: Record<string, Options> = {
  json: { type: 'boolean', describe: 'Print JSON' },
  'backup-dir': { type: 'string', requiresArg: true, describe: 'Where backups go' },
  help: { type: 'boolean', alias: 'h', describe: 'Show this help' },
};
