import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { hasCode } from '../errors.ts';

export type ProcessRow = { pid: number; parent: number; group: number; startTime: string };

/** All that differs between Linux and macOS. The portable source works on both, so the tests run the two. */
export type ProcessSource = {
  /** Undefined for a process that is gone or is a zombie. */
  startTime(pid: number): string | undefined;
  bootId(): string;
  /** Digits that differ between containers, whose pids mean nothing to each other. */
  pidSpace(): string;
  list(): ProcessRow[];
  /** The processes that started with `entry`, such as `NAME=value`, in their environment. */
  withEnvironment(entry: string): number[];
  commandOf(pid: number): string;
  stdoutOf(pid: number): string | undefined;
  /** The processes whose stdout or stderr is this file. */
  writersOf(path: string): number[];
};

export const procSource: ProcessSource = {
  startTime: (pid) => readRow(pid)?.startTime,
  bootId: () => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim(),
  pidSpace: () => peek(() => readlinkSync('/proc/self/ns/pid'))?.replace(/\D/g, '') ?? '',
  list: () => allPids().flatMap((pid) => readRow(pid) ?? []),
  withEnvironment: (entry) =>
    allPids().filter((pid) =>
      peek(() => readFileSync(`/proc/${pid}/environ`, 'utf8'))
        ?.split('\0')
        .includes(entry),
    ),
  commandOf: (pid) => peek(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8'))?.replaceAll('\0', ' ') ?? '',
  stdoutOf: (pid) => peek(() => readlinkSync(`/proc/${pid}/fd/1`)),
  writersOf: (path) =>
    allPids().filter((pid) => [1, 2].some((fd) => peek(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) === path)),
};

const ROW_FORMAT = ['-o', 'pid=', '-o', 'ppid=', '-o', 'pgid=', '-o', 'stat=', '-o', 'lstart='];
let portableBootId: string | undefined;

export const portableSource: ProcessSource = {
  startTime: (pid) => parseRows(ask('ps', [...ROW_FORMAT, '-p', String(pid)]))[0]?.startTime,
  bootId: () => (portableBootId ??= portableSource.startTime(1) ?? 'unknown'),
  pidSpace: () => '',
  list: () => parseRows(ask('ps', ['-A', ...ROW_FORMAT])),
  withEnvironment: (entry) =>
    ask('ps', ['axeww', '-o', 'pid=', '-o', 'command='])
      .split('\n')
      .filter((line) => `${line} `.includes(` ${entry} `))
      .map((line) => Number.parseInt(line, 10)),
  commandOf: (pid) => ask('ps', ['-ww', '-o', 'command=', '-p', String(pid)]),
  stdoutOf: (pid) => /^n(.+)$/m.exec(ask('lsof', ['-w', '-a', '-p', String(pid), '-d', '1', '-Fn']))?.[1],
  writersOf: (path) => ask('lsof', ['-w', '-t', '-a', '-d', '1,2', '--', path]).split('\n').filter(Boolean).map(Number),
};

export const nativeSource: ProcessSource = existsSync('/proc/self/stat') ? procSource : portableSource;

function allPids(): number[] {
  return readdirSync('/proc').map(Number).filter(Number.isInteger);
}

function readRow(pid: number): ProcessRow | undefined {
  const stat = peek(() => readFileSync(`/proc/${pid}/stat`, 'latin1'));
  // The command's name comes first, and may itself hold spaces and brackets.
  const fields = stat?.slice(stat.lastIndexOf(')') + 2).split(' ') ?? [];
  const [state, parent, group] = fields;
  const startTime = fields[19];
  return startTime && state !== 'Z' ? { pid, parent: Number(parent), group: Number(group), startTime } : undefined;
}

/** A process may end at any moment, or belong to someone else. */
function peek(read: () => string): string | undefined {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ESRCH', 'EACCES', 'EPERM')) return undefined;
    throw error;
  }
}

function parseRows(output: string): ProcessRow[] {
  return output.split('\n').flatMap((line) => {
    const [pid, parent, group, state, ...started] = line.trim().split(/\s+/);
    if (!state || state.startsWith('Z')) return [];
    return [{ pid: Number(pid), parent: Number(parent), group: Number(group), startTime: started.join('-') }];
  });
}

// Not execa: this module loads before Claude Code is spawned, and in every keeper.
function ask(program: string, args: string[]): string {
  try {
    const env = { PATH: '/bin:/usr/bin:/usr/sbin', LC_ALL: 'C', TZ: 'UTC' };
    return execFileSync(program, args, {
      env,
      encoding: 'utf8',
      stdio: ['ignore', 'pipe', 'ignore'],
      maxBuffer: 1 << 28,
    });
  } catch (error) {
    // Both programs exit with 1 when nothing matches.
    if (error instanceof Error && 'status' in error && error.status === 1) return '';
    throw error;
  }
}
