import { readFileSync } from 'node:fs';
import { packageFile } from '../system/fs/paths.ts';
import { JOBS } from './commands/index.ts';
import { wrapBeside } from './wrap.ts';

const NAME_WIDTH = 12;

export function helpText(width: number): string {
  const jobs = Object.entries(JOBS).flatMap(([job, commands]) => [
    '',
    `${job}:`,
    ...Object.entries(commands).map(([name, { summary }]) => `  ${name.padEnd(NAME_WIDTH - 2)}  ${summary}`),
  ]);
  return [...introduction().trimEnd().split('\n'), ...jobs].map((line) => wrapLine(line, width)).join('\n');
}

/** The launcher's flags, as the help gives them. */
export function launcherFlags(): { name: string; meaning: string }[] {
  const rows = introduction().matchAll(/^ {2}(--\S+)(?: \S+)? {2,}(.*)$/gm);
  return [...rows].map(([, name = '', meaning = '']) => ({ name, meaning }));
}

function introduction(): string {
  return readFileSync(packageFile('config/help.txt'), 'utf8');
}

/** The second column of a row continues below itself. */
function wrapLine(line: string, width: number): string {
  const [start = ''] = /^ {2}\S.*? {2,}|^ */.exec(line) ?? [];
  return start + wrapBeside(start.length, line.slice(start.length), width);
}
