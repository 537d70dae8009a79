import {
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { ifExistsSync, SafeError } from '../system/errors.ts';
import { PRIVATE_DIR, PRIVATE_FILE } from '../system/fs/durable.ts';
import { stateDir } from '../system/fs/paths.ts';
import type { ProcessIdentity } from '../system/process/identity.ts';
import { shortHash } from '../system/text/hash.ts';

const PREFIX = 'claude-safe-';
/** macOS allows 104 bytes for a socket's path. */
const SOCKET_PATH_LIMIT = 100;

/** The variable through which hooks, the shell prefix and the MCP server find their run. */
export const RUN_DIR_VARIABLE = 'CLAUDE_SAFE_RUN_DIR';
/** The pid of the process that started Claude Code and supervises it. Unlike a file, a variable cannot be deleted. */
export const LAUNCHER_VARIABLE = 'CLAUDE_SAFE_RUN_LAUNCHER';
/** A supervisor that runs alone is started with its run folder in this variable, so that the process table shows it. */
export const LONE_SUPERVISOR_VARIABLE = 'CLAUDE_SAFE_RUN_SUPERVISES';

/** A folder that only its owner can enter, for one run's socket and short-lived files. */
export function createRunDir(): string {
  return mkdtempSync(join(temporaryRoot('XXXXXX'), PREFIX));
}

/** The folder of a supervisor that runs alone, which whoever knows the Claude Code process can work out. */
export function runDirOf({ pid, startTime, bootId }: ProcessIdentity): string {
  const name = shortHash(`${pid} ${startTime} ${bootId}`);
  return join(temporaryRoot(name), PREFIX + name);
}

/** The run folder in our environment, unless the Claude Code with this pid has only inherited it from another. */
export function launchersDir(pid: number): string | undefined {
  const dir = process.env[RUN_DIR_VARIABLE];
  if (!dir || process.env.CLAUDE_JOB_DIR) return undefined;
  const owner = ifExistsSync(() => readFileSync(join(dir, 'owner'), 'utf8'));
  return owner === undefined || Number.parseInt(owner, 10) === pid ? dir : undefined;
}

function temporaryRoot(name: string): string {
  return Buffer.byteLength(socketPath(join(tmpdir(), PREFIX + name))) < SOCKET_PATH_LIMIT ? tmpdir() : '/tmp';
}

export function removeRunDir(dir: string): void {
  if (basename(dir).startsWith(PREFIX)) rmSync(dir, { recursive: true, force: true });
}

export function runIdOf(dir: string): string {
  return basename(dir).slice(PREFIX.length);
}

/** `socket` is the supervisor's, and `view` is where a terminal joins. */
export function socketPath(dir: string, name: 'socket' | 'view' = 'socket'): string {
  return join(dir, name);
}

/** The files through which a supervisor tells the shell prefix and the agent's tools about its run. */
type RunFile = 'session-id' | 'session.json' | 'expecting' | 'owner' | 'ssh-agent';

/** Keeps what it publishes, since a temporary folder can be swept under a long run. */
export class RunFiles {
  private readonly published = new Map<RunFile, string>();

  constructor(readonly dir: string) {}

  /** Renamed into place, because it may be read at any moment. Not synced: it is of no use after a reboot. */
  publish(name: RunFile, text: string): void {
    this.published.set(name, text);
    this.ensureDir();
    const path = join(this.dir, name);
    writeFileSync(`${path}.new`, text, { mode: PRIVATE_FILE });
    renameSync(`${path}.new`, path);
  }

  withdraw(name: RunFile): void {
    if (this.published.delete(name)) rmSync(join(this.dir, name), { force: true });
  }

  repair(): void {
    this.ensureDir();
    for (const [name, text] of this.published) if (!existsSync(join(this.dir, name))) this.publish(name, text);
  }

  private ensureDir(): void {
    if (!existsSync(this.dir)) mkdirSync(this.dir, { recursive: true, mode: PRIVATE_DIR });
    const stats = lstatSync(this.dir);
    // Once our folder is gone, anyone can take its name.
    if (!stats.isDirectory() || stats.uid !== process.getuid?.())
      throw new SafeError('RUN_DIR_TAKEN', `${this.dir} now belongs to someone else.`, { hint: 'Exit and resume.' });
  }
}

/** Removes a run's folder and its record. A record that cannot be removed names dead processes, and does no harm. */
export async function endRun(dir: string, runId = runIdOf(dir)): Promise<void> {
  removeRunDir(dir);
  await Promise.allSettled([rm(stateDir('runs', `${runId}.json`))]);
}
