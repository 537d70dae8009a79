// Finds or starts the supervisor of a Claude Code that the launcher did not start, and prints its run folder.
// The plugin's `locate` script runs this program with the plugin's folder and Claude Code's pid as arguments.

import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import {
  LAUNCHER_VARIABLE,
  LONE_SUPERVISOR_VARIABLE,
  launchersDir,
  RunFiles,
  runDirOf,
  socketPath,
} from '../store/run-dir.ts';
import { liveRuns } from '../store/runs.ts';
import { SafeError } from '../system/errors.ts';
import { withLock } from '../system/fs/lock.ts';
import { packageFile } from '../system/fs/paths.ts';
import { logFault } from '../system/log-fault.ts';
import { identify, isAlive } from '../system/process/identity.ts';
import { ancestorsOf, nativeSource } from '../system/process/table.ts';
import { waitUntil } from '../system/time.ts';

const START_MS = 20_000;

const [pluginDir = '', pid = ''] = process.argv.slice(2);
adopt().then(console.log, (error: unknown) => logFault('a session was not adopted', error).then(() => process.exit(1)));

async function adopt(): Promise<string> {
  const claude = identify(Number(pid));
  if (!claude) return '';
  // A hook also comes here if the run folder has just been deleted. Its supervisor will put it back.
  const existing = (await recordedDir(claude.pid)) ?? (await dirOfLivingLauncher(claude.pid));
  if (existing) return existing;
  const dir = runDirOf(claude);
  new RunFiles(dir).repair();
  // Our module and the first hook can both get here at once, and only one of them may start a supervisor.
  await withLock(join(dir, 'lock'), async () => {
    if ((await isListening(dir)) || (await hasLoneSupervisor(dir))) return;
    await rm(socketPath(dir), { force: true });
    const args = [packageFile('dist/supervisor.cjs'), dir, pid, pluginDir];
    const env = { ...process.env, [LONE_SUPERVISOR_VARIABLE]: dir };
    const supervisor = spawn(process.execPath, args, { detached: true, stdio: 'ignore', env });
    supervisor.unref();
    await waitUntil(() => existsSync(socketPath(dir)) || supervisor.exitCode !== null, START_MS);
    if (!existsSync(socketPath(dir))) throw new SafeError('NO_SUPERVISOR', 'The supervisor did not start.');
  });
  return dir;
}

async function recordedDir(claudePid: number): Promise<string | undefined> {
  return (await liveRuns()).find((run) => run.claude?.pid === claudePid && isAlive(run.supervisor))?.dir;
}

/** A missing record does not prove that there is no supervisor, since the state folder can be deleted too. */
async function dirOfLivingLauncher(claudePid: number): Promise<string | undefined> {
  const dir = launchersDir(claudePid);
  const ancestors = dir ? ancestorsOf(claudePid, await nativeSource.list()) : [];
  return ancestors.includes(Number(process.env[LAUNCHER_VARIABLE])) ? dir : undefined;
}

async function hasLoneSupervisor(dir: string): Promise<boolean> {
  return (await nativeSource.withEnvironment(`${LONE_SUPERVISOR_VARIABLE}=${dir}`)).length > 0;
}

function isListening(dir: string): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(socketPath(dir), () => {
      socket.destroy();
      resolve(true);
    }).on('error', () => resolve(false));
  });
}
