// Finds or starts the supervisor of a Claude Code that the launcher did not start, and prints its run folder.
// The plugin's `locate` script runs this program with the plugin's folder and Claude Code's pid as arguments.

import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import { RunFiles, runDirOf, socketPath } from '../store/run-dir.ts';
import { liveRuns } from '../store/runs.ts';
import { SafeError } from '../system/errors.ts';
import { withLock } from '../system/fs/lock.ts';
import { packageFile } from '../system/fs/paths.ts';
import { logFault } from '../system/log-fault.ts';
import { identify, isAlive } from '../system/process/identity.ts';
import { waitUntil } from '../system/time.ts';

const START_MS = 20_000;

const [pluginDir = '', pid = ''] = process.argv.slice(2);
adopt().then(console.log, (error: unknown) => logFault('a session was not adopted', error).then(() => process.exit(1)));

async function adopt(): Promise<string> {
  const claude = identify(Number(pid));
  if (!claude) return '';
  // A hook also comes here if the launcher's run folder has just been deleted. That supervisor will put it back.
  const existing = (await liveRuns()).find((run) => run.claude?.pid === claude.pid && isAlive(run.supervisor));
  if (existing) return existing.dir;
  const dir = runDirOf(claude);
  new RunFiles(dir).repair();
  // Our module and the first hook can both get here at once, and only one of them may start a supervisor.
  await withLock(join(dir, 'lock'), async () => {
    if (await isListening(dir)) return;
    await rm(socketPath(dir), { force: true });
    const args = [packageFile('dist/supervisor.cjs'), dir, pid, pluginDir];
    const supervisor = spawn(process.execPath, args, { detached: true, stdio: 'ignore' });
    supervisor.unref();
    await waitUntil(() => existsSync(socketPath(dir)) || supervisor.exitCode !== null, START_MS);
    if (!existsSync(socketPath(dir))) throw new SafeError('NO_SUPERVISOR', 'The supervisor did not start.');
  });
  return dir;
}

function isListening(dir: string): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(socketPath(dir), () => {
      socket.destroy();
      resolve(true);
    }).on('error', () => resolve(false));
  });
}
