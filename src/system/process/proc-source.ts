import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { ignoringSync } from '../errors.ts';
import type { ProcessRow, ProcessSource } from './source.ts';

/** Linux tells all about its processes in /proc. */
export const procSource: ProcessSource = {
  startTime: (pid) => readRow(pid)?.startTime,
  lookUp: async (pid) => procSource.startTime(pid),
  isRunning: (pid, startTime) => readRow(pid)?.startTime === startTime,
  confirmRunning: async (pid, startTime) => procSource.isRunning(pid, startTime),
  stopBlocking() {},
  refresh: async () => {},
  bootId: () => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim(),
  pidSpace: () => readLink('self/ns/pid')?.replace(/\D/g, '') ?? '',
  list: async () => procSource.listSync(),
  listSync: () => allPids().flatMap((pid) => readRow(pid) ?? []),
  withEnvironment: async (entry) => allPids().filter((pid) => read(`${pid}/environ`)?.split('\0').includes(entry)),
  commandOf: async (pid) => read(`${pid}/cmdline`)?.replaceAll('\0', ' ') ?? '',
  stdoutOf: async (pid) => readLink(`${pid}/fd/1`),
  writersOf: async (path) => allPids().filter((pid) => [1, 2].some((fd) => readLink(`${pid}/fd/${fd}`) === path)),
};

function allPids(): number[] {
  return readdirSync('/proc').map(Number).filter(Number.isInteger);
}

function readRow(pid: number): ProcessRow | undefined {
  const stat = read(`${pid}/stat`);
  // The command's name comes first, and may itself hold spaces and brackets.
  const fields = stat?.slice(stat.lastIndexOf(')') + 2).split(' ') ?? [];
  const [state, parent, group] = fields;
  const startTime = fields[19];
  return startTime && state !== 'Z' ? { pid, parent: Number(parent), group: Number(group), startTime } : undefined;
}

function read(name: string): string | undefined {
  return ifVisible(() => readFileSync(`/proc/${name}`, 'utf8'));
}

function readLink(name: string): string | undefined {
  return ifVisible(() => readlinkSync(`/proc/${name}`));
}

/** A process may end at any moment, or belong to someone else. */
function ifVisible(look: () => string): string | undefined {
  return ignoringSync(['ENOENT', 'ESRCH', 'EACCES', 'EPERM'], look);
}
