import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { hasCode } from './errors.ts';

/** A pid alone is reused; with the start time and the boot it names one process for good. */
export type ProcessIdentity = { pid: number; startTime: string; bootId: string };

/** All that differs between Linux and macOS. `ps` works on both, so the tests run both sources. */
export type ProcessSource = {
  /** Undefined for a process that is gone or is a zombie. */
  startTime(pid: number): string | undefined;
  bootId(): string;
};

export const procSource: ProcessSource = {
  startTime(pid) {
    const fields = readStat(pid);
    return fields && fields[0] !== 'Z' ? fields[19] : undefined;
  },
  bootId: () => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim(),
};

export const psSource: ProcessSource = {
  startTime(pid) {
    const [state, ...started] = runPs(['-o', 'stat=', '-o', 'lstart=', '-p', String(pid)])
      .trim()
      .split(/\s+/);
    return state && !state.startsWith('Z') ? started.join('-') : undefined;
  },
  bootId: () => psSource.startTime(1) ?? 'unknown',
};

const nativeSource = existsSync('/proc/self/stat') ? procSource : psSource;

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

/** The fields after the command's name, which may itself hold spaces and brackets. */
function readStat(pid: number): string[] | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
    return stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ESRCH')) return undefined;
    throw error;
  }
}

// Not execa: this module loads before Claude Code is spawned, and in every keeper.
function runPs(args: string[]): string {
  try {
    const env = { PATH: '/bin:/usr/bin', LC_ALL: 'C', TZ: 'UTC' };
    return execFileSync('ps', args, { env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'ignore'] });
  } catch (error) {
    // ps exits with 1 when no process matches.
    if (error instanceof Error && 'status' in error && error.status === 1) return '';
    throw error;
  }
}
