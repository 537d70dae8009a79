// Processes as `ps` and `lsof` show them. Not through execa: this loads before Claude Code is spawned, and in every keeper.

import { spawn, spawnSync } from 'node:child_process';
import { hasCode } from '../errors.ts';
import { hiddenDescriptors } from './descriptors.ts';
import { type ProcessRow, type ProcessSource, UNKNOWN } from './source.ts';

const ROW_FORMAT = ['-o', 'pid=', '-o', 'ppid=', '-o', 'pgid=', '-o', 'stat=', '-o', 'lstart='];
const LSOF_OPTIONS = ['-w', '-n', '-P', '-a'];
const ENVIRONMENT = { PATH: '/bin:/usr/bin:/usr/sbin', LC_ALL: 'C', TZ: 'UTC' };
/** `lsof` waits up to 15 s for each network mount that does not answer. */
const ANSWER_LIMIT_MS = 5000;
/** Signal 0 cannot tell a process from a zombie, or from a later one with its pid. So `ps` is asked again this often. */
const RECHECK_MS = 10_000;

type Check = { pid: number; startTime: string; isRunning: boolean; at: number; asking?: Promise<void> };

/** What `ps` last said of each process that we were asked about, by its pid and start time. */
const checks = new Map<string, Check>();
let lastTable: ProcessRow[] = [];
let bootId: string | undefined;
let blocks = true;

export const portableSource: ProcessSource = {
  startTime: (pid) => (exists(pid) ? remember(pid, askSync('ps', rowOf(pid))) : undefined),
  async lookUp(pid) {
    if (!exists(pid)) return undefined;
    const isRecent = (known: Check): boolean => known.pid === pid && known.isRunning && !isDue(known);
    return [...checks.values()].find(isRecent)?.startTime ?? remember(pid, await ask('ps', rowOf(pid)));
  },
  isRunning: (pid, startTime) => check(pid, startTime, blocks)?.isRunning ?? false,
  async confirmRunning(pid, startTime) {
    await check(pid, startTime, false)?.asking;
    return check(pid, startTime, false)?.isRunning ?? false;
  },
  stopBlocking() {
    blocks = false;
  },
  refresh: async () => void (await portableSource.list()),
  bootId: () => (bootId ??= portableSource.startTime(1) ?? UNKNOWN),
  pidSpace: () => '',
  async list() {
    lastTable = parseRows(await ask('ps', ['-A', ...ROW_FORMAT]));
    return lastTable;
  },
  listSync: () => parseRows(askSync('ps', ['-A', ...ROW_FORMAT])),
  withEnvironment: async (entry) =>
    linesOf(await ask('ps', ['axeww', '-o', 'pid=', '-o', 'command=']))
      .filter((line) => `${line} `.includes(` ${entry} `))
      .map((line) => Number.parseInt(line, 10)),
  commandOf: async (pid) => (await ask('ps', ['-ww', '-o', 'command=', '-p', String(pid)])) ?? '',
  stdoutOf: async (pid) =>
    /^n(.+)$/m.exec((await ask('lsof', [...LSOF_OPTIONS, '-p', String(pid), '-d', '1', '-Fn'])) ?? '')?.[1],
  writersOf: async (path) => linesOf(await ask('lsof', [...LSOF_OPTIONS, '-t', '-d', '1,2', '--', path])).map(Number),
};

/** What we know of a process now, or undefined if nothing has its pid. Asks `ps` again in the background when due. */
function check(pid: number, startTime: string, mayBlock: boolean): Check | undefined {
  const name = `${pid} ${startTime}`;
  if (!exists(pid)) {
    checks.delete(name);
    return undefined;
  }
  if (startTime === UNKNOWN) return checkAgainst(UNKNOWN, pid, startTime);
  const known = checks.get(name) ?? firstCheck(pid, startTime, mayBlock);
  checks.set(name, known);
  if (known.isRunning && isDue(known))
    known.asking ??= ask('ps', rowOf(pid)).then((output) => {
      checks.set(name, checkAgainst(startTimeIn(output), pid, startTime));
    });
  return known;
}

function firstCheck(pid: number, startTime: string, mayBlock: boolean): Check {
  const listed = lastTable.find((row) => row.pid === pid)?.startTime ?? UNKNOWN;
  // A listed process that is older than this one only shows that the list is out of date.
  const isSettled = (dateOfStart(listed) ?? 0) >= (dateOfStart(startTime) ?? Number.POSITIVE_INFINITY);
  if (isSettled) return checkAgainst(listed, pid, startTime);
  return mayBlock
    ? checkAgainst(portableSource.startTime(pid), pid, startTime)
    : { pid, startTime, isRunning: true, at: 0 };
}

/** Without `ps` we take a live pid for the same process, so that no lock is stolen and no command is called lost. */
function checkAgainst(current: string | undefined, pid: number, startTime: string): Check {
  return { pid, startTime, isRunning: current === startTime || current === UNKNOWN, at: Date.now() };
}

function isDue({ at }: Check): boolean {
  return Date.now() - at > RECHECK_MS;
}

function rowOf(pid: number): string[] {
  return [...ROW_FORMAT, '-p', String(pid)];
}

/** Returns the start time in the output of `ps`. */
function remember(pid: number, output: string | undefined): string | undefined {
  const startTime = startTimeIn(output);
  if (startTime) checks.set(`${pid} ${startTime}`, { pid, startTime, isRunning: true, at: Date.now() });
  return startTime;
}

/** The time in milliseconds that a start time from `ps` stands for. Undefined for one from /proc, or an unknown one. */
export function dateOfStart(startTime: string): number | undefined {
  return startTime.includes(':') ? Date.parse(`${startTime.replaceAll('-', ' ')} UTC`) || undefined : undefined;
}

function exists(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, 'EPERM');
  }
}

function startTimeIn(output: string | undefined): string | undefined {
  return output === undefined ? UNKNOWN : parseRows(output)[0]?.startTime;
}

function parseRows(output: string | undefined): ProcessRow[] {
  return linesOf(output).flatMap((line) => {
    const [pid, parent, group, state, ...started] = line.trim().split(/\s+/);
    if (!state || state.startsWith('Z')) return [];
    return [{ pid: Number(pid), parent: Number(parent), group: Number(group), startTime: started.join('-') }];
  });
}

function linesOf(output: string | undefined): string[] {
  return output?.split('\n').filter(Boolean) ?? [];
}

/** Both programs exit with 1 when nothing matches. They complain only if they could not look. */
function hasAnswered(exitCode: number | null, stderr: string): boolean {
  return exitCode === 0 || (exitCode === 1 && stderr === '');
}

/** Undefined if the program cannot run, or does not answer in time. */
function ask(program: string, args: string[]): Promise<string | undefined> {
  return new Promise<string | undefined>((resolve) => {
    const child = spawn(program, args, { env: ENVIRONMENT, stdio: ['ignore', 'pipe', 'pipe', ...hiddenDescriptors()] });
    const printed = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const)
      child[name]?.setEncoding('utf8').on('data', (text: string) => {
        printed[name] += text;
      });
    // A program that is stuck on a mount may not even die when killed, so we let go of it.
    const limit = setTimeout(() => {
      child.kill('SIGKILL');
      for (const stream of child.stdio) stream?.destroy();
      child.unref();
      resolve(undefined);
    }, ANSWER_LIMIT_MS).unref();
    child.on('error', () => resolve(undefined));
    child.on('close', (code) => {
      clearTimeout(limit);
      resolve(hasAnswered(code, printed.stderr) ? printed.stdout : undefined);
    });
    // `spawn` throws some errors, a sandbox's EPERM among them, where it emits others.
  }).catch(() => undefined);
}

function askSync(program: string, args: string[]): string | undefined {
  const { status, stdout, stderr } = spawnSync(program, args, {
    env: ENVIRONMENT,
    encoding: 'utf8',
    timeout: ANSWER_LIMIT_MS,
    killSignal: 'SIGKILL',
  });
  return hasAnswered(status, stderr) ? stdout : undefined;
}
