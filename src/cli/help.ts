import { readFileSync } from 'node:fs';
import { packageFile } from '../system/paths.ts';
import { COMMANDS } from './commands/index.ts';

export function helpText(): string {
  const commands = Object.entries(COMMANDS).map(([name, { summary }]) => `  ${name.padEnd(24)}${summary}`);
  return readFileSync(packageFile('config/help.txt'), 'utf8').replace('{commands}', commands.join('\n'));
}
