import { existsSync } from 'node:fs';
import { portableSource } from './portable-source.ts';
import { procSource } from './proc-source.ts';
import type { ProcessRow, ProcessSource } from './source.ts';

export const nativeSource: ProcessSource = existsSync('/proc/self/stat') ? procSource : portableSource;

/** The parent first. */
export function ancestorsOf(pid: number, table: ProcessRow[]): number[] {
  const parents = new Map(table.map((row) => [row.pid, row.parent]));
  const ancestors: number[] = [];
  for (let at = parents.get(pid); at && !ancestors.includes(at); at = parents.get(at)) ancestors.push(at);
  return ancestors;
}

/** Whether a process below `pid` has `entry`, such as `NAME=value`, in its environment. */
export async function hasDescendantWith(pid: number, entry: string): Promise<boolean> {
  const marked = await nativeSource.withEnvironment(entry);
  const table = marked.length > 0 ? await nativeSource.list() : [];
  return marked.some((each) => ancestorsOf(each, table).includes(pid));
}
