import { countValues } from '../claude/cli/arguments.ts';
import { usageError } from '../system/errors.ts';
import type { Settings } from './schema.ts';

const VALUE_FLAGS = new Map<string, { key: 'backupDir' | 'claudePath'; example: string }>([
  ['--backup-dir', { key: 'backupDir', example: './results' }],
  ['--claude-path', { key: 'claudePath', example: '~/.local/bin/claude' }],
]);

const SWITCHES = new Map<
  string,
  'enabled' | 'keepGoing' | 'keepTasks' | 'keepTimedOut' | 'waitForTasks' | 'autoResume' | 'tee' | 'saveFiles'
>([
  ['auto-backup-tasks', 'enabled'],
  ['keep-going', 'keepGoing'],
  ['keep-tasks', 'keepTasks'],
  ['keep-timed-out', 'keepTimedOut'],
  ['wait-for-tasks', 'waitForTasks'],
  ['auto-resume', 'autoResume'],
  ['tee', 'tee'],
  ['save-files', 'saveFiles'],
]);

/** Takes our flags out of a command line. Everything else stays, untouched and in order. */
export function splitArguments(args: string[]): { flags: Partial<Settings>; rest: string[] } {
  const flags: Partial<Settings> = {};
  const rest: string[] = [];
  for (let index = 0; index < args.length; index++) {
    const word = args[index] ?? '';
    if (word === '--') return { flags, rest: [...rest, ...args.slice(index)] };
    const [, name = word, attached] = /^(--[^=]+)=(.*)$/s.exec(word) ?? [];
    const valueFlag = VALUE_FLAGS.get(name);
    const switchKey = name.startsWith('--') ? SWITCHES.get(name.replace(/^--(no-)?/, '')) : undefined;
    if (valueFlag) {
      const value = attached ?? args[++index];
      if (!value || (attached === undefined && value.startsWith('-')))
        throw usageError(`${name} needs a value.`, `For example: ${name} ${valueFlag.example}`);
      flags[valueFlag.key] = value;
    } else if (switchKey) {
      if (attached !== undefined && attached !== 'true' && attached !== 'false')
        throw usageError(`${name} cannot be "${attached}".`, 'Give it no value, or true or false.');
      flags[switchKey] = (attached !== 'false') !== name.startsWith('--no-');
    } else {
      const values = countValues(args, index);
      rest.push(...args.slice(index, index + values + 1));
      index += values;
    }
  }
  return { flags, rest };
}

/** The flags that would give these settings again. */
export function toArguments(flags: Partial<Settings>): string[] {
  return [
    ...[...VALUE_FLAGS].flatMap(([name, { key }]) => (flags[key] ? `${name}=${flags[key]}` : [])),
    ...[...SWITCHES].flatMap(([name, key]) => (flags[key] === undefined ? [] : `--${flags[key] ? '' : 'no-'}${name}`)),
  ];
}
