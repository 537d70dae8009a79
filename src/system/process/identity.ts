import { hasCode } from '../errors.ts';
import { nativeSource, type ProcessSource } from './table.ts';

/** A pid alone is reused; with the start time and the boot it names one process for good. */
export type ProcessIdentity = { pid: number; startTime: string; bootId: string };

export function identify(pid: number, source: ProcessSource = nativeSource): ProcessIdentity | undefined {
  const startTime = source.startTime(pid);
  return startTime === undefined ? undefined : { pid, startTime, bootId: source.bootId() };
}

let self: ProcessIdentity | undefined;

export function identifySelf(): ProcessIdentity {
  self ??= identify(process.pid);
  if (!self) throw new Error('The process table does not list this process.');
  return self;
}

export function isAlive(known: ProcessIdentity, source: ProcessSource = nativeSource): boolean {
  const current = identify(known.pid, source);
  return current?.startTime === known.startTime && current.bootId === known.bootId;
}

/** Signals a process, or with a negative number a group. False if it is gone or is not ours to signal. */
export function sendSignal(pid: number, signal: NodeJS.Signals | 0): boolean {
  // 0, 1 and -1 would reach our own group, init or every process.
  if (Math.abs(pid) <= 1) return false;
  try {
    return process.kill(pid, signal);
  } catch (error) {
    if (hasCode(error, 'ESRCH', 'EPERM')) return false;
    throw error;
  }
}

/** The parent first. */
export function ancestorsOf(pid: number): number[] {
  const parents = new Map(nativeSource.list().map((row) => [row.pid, row.parent]));
  const ancestors: number[] = [];
  for (let at = parents.get(pid); at && !ancestors.includes(at); at = parents.get(at)) ancestors.push(at);
  return ancestors;
}
