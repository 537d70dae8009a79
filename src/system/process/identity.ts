import { ignoringSync } from '../errors.ts';
import { type ProcessSource, UNKNOWN } from './source.ts';
import { nativeSource } from './table.ts';

/** A pid alone is reused; with the start time and the boot it names one process for good. */
export type ProcessIdentity = { pid: number; startTime: string; bootId: string };

/** On macOS this waits for `ps`. To follow a process, identify it once and poll `isAlive`. */
export function identify(pid: number, source: ProcessSource = nativeSource): ProcessIdentity | undefined {
  const startTime = source.startTime(pid);
  return startTime === undefined ? undefined : { pid, startTime, bootId: source.bootId() };
}

/** As `identify`, for the process that relays keys. */
export async function lookUp(pid: number): Promise<ProcessIdentity | undefined> {
  const startTime = await nativeSource.lookUp(pid);
  return startTime === undefined ? undefined : { pid, startTime, bootId: nativeSource.bootId() };
}

let self: ProcessIdentity | undefined;

export function identifySelf(): ProcessIdentity {
  self ??= identify(process.pid);
  if (!self) throw new Error('The process table does not list this process.');
  return self;
}

/** For polling. In a supervisor on macOS, the first answer may take a reused pid for the same process. */
export function isAlive(known: ProcessIdentity, source: ProcessSource = nativeSource): boolean {
  return mayBeFromThisBoot(known, source) && source.isRunning(known.pid, known.startTime);
}

/** As `isAlive`, for a decision that is made once. It waits for `ps` without blocking. */
export async function confirmAlive(known: ProcessIdentity): Promise<boolean> {
  return mayBeFromThisBoot(known, nativeSource) && nativeSource.confirmRunning(known.pid, known.startTime);
}

function mayBeFromThisBoot(known: ProcessIdentity, source: ProcessSource): boolean {
  const boots = [known.bootId, source.bootId()];
  return boots[0] === boots[1] || boots.includes(UNKNOWN);
}

/** Signals a process, or with a negative number a group. False if it is gone or is not ours to signal. */
export function sendSignal(pid: number, signal: NodeJS.Signals | 0): boolean {
  // 0, 1 and -1 would reach our own group, init or every process.
  if (Math.abs(pid) <= 1) return false;
  return ignoringSync(['ESRCH', 'EPERM'], () => process.kill(pid, signal)) ?? false;
}
