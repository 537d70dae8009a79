import { readFile } from 'node:fs/promises';
import { ifReadable } from '../errors.ts';
import { procSource } from './proc-source.ts';
import type { ProcessSource } from './source.ts';
import { nativeSource } from './table.ts';

/**
 * The arguments that a process was started with, or undefined if they cannot be read. Only /proc keeps them apart.
 * `ps` joins them with spaces, so there an argument that holds a space comes back as several. A lone `--` is
 * then left out, since one from inside a prompt would hide every flag that follows it.
 */
export async function argumentsOf(pid: number, source: ProcessSource = nativeSource): Promise<string[] | undefined> {
  const [program, ...args] =
    source === procSource
      ? ((await ifReadable(readFile(`/proc/${pid}/cmdline`, 'utf8'))) ?? '').split('\0').slice(0, -1)
      : (await source.commandOf(pid))
          .replace(/\n$/, '')
          .split(' ')
          .filter((word) => word !== '--');
  return program ? args : undefined;
}
