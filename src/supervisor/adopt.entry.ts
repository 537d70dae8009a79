// Prints the run folder of a Claude Code that the launcher did not start, once a supervisor listens there.
// Arguments: the plugin's folder, and the pid.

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
  const isRunning = async (): Promise<string | undefined> =>
    (await liveRuns()).find((run) => run.claude?.pid === claude.pid && isAlive(run.supervisor))?.dir;
  // A launcher's run whose folder has just been swept.
  const known = await isRunning();
  if (known) return known;
  const dir = runDirOf(claude);
  new RunFiles(dir).repair();
  // The module and the first hook come at the same moment.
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
