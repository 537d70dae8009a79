// Runs a supervisor as a process of its own, for a Claude Code that the launcher did not start.
// The arguments are the run's folder, the pid to protect, and the plugin's folder.

import { listenOn } from '../protocol/socket-listener.ts';
import { endRun, LONE_SUPERVISOR_VARIABLE, RunFiles } from '../store/run-dir.ts';
import { logFault } from '../system/log-fault.ts';
import type { ProcessIdentity } from '../system/process/identity.ts';
import { identify, isAlive, sendSignal } from '../system/process/identity.ts';
import { waitUntil } from '../system/time.ts';
import { describeAdoptedRun } from './adopted-run.ts';
import { supervise } from './supervise.ts';

const POLL_MS = 500;

const [dir = '', pid, pluginDir = ''] = process.argv.slice(2);
process.title = 'claude-safe supervisor';
// A program that we start may outlive us, and must not be taken for this run's supervisor.
delete process.env[LONE_SUPERVISOR_VARIABLE];
superviseAlone().then(
  () => process.exit(),
  (error: unknown) => logFault('a supervisor failed', error).then(() => process.exit(1)),
);

async function superviseAlone(): Promise<void> {
  const identity = identify(Number(pid));
  if (!identity) return;
  const files = new RunFiles(dir);
  try {
    await superviseIn(files, identity);
  } finally {
    await endRun(dir);
  }
}

async function superviseIn(files: RunFiles, identity: ProcessIdentity): Promise<void> {
  const { facts, plugin, notices } = await describeAdoptedRun(identity.pid, pluginDir, dir);
  files.publish('owner', `${identity.pid} ${process.pid}\n`);
  const listener = await listenOn(dir);
  const ended = waitUntil(() => !isAlive(identity), Number.POSITIVE_INFINITY, POLL_MS).then(() => undefined);
  await supervise({
    facts,
    files,
    listener,
    plugin,
    notices,
    claude: {
      identity: Promise.resolve(identity),
      ended,
      quit: () => void (isAlive(identity) && sendSignal(identity.pid, 'SIGTERM')),
    },
  });
  listener.close();
}
