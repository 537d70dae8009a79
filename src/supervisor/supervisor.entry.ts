// A supervisor alone, for a Claude Code that is not its child. Arguments: the run's folder, and the pid to protect.

import { describeInvocation } from '../claude/cli/arguments.ts';
import type { RunFacts } from '../feature/run.ts';
import { listenOn } from '../protocol/socket-listener.ts';
import { loadSettings } from '../settings/load.ts';
import { endRun, RunFiles } from '../store/run-dir.ts';
import { logFault } from '../system/log-fault.ts';
import { identify, isAlive, sendSignal } from '../system/process/identity.ts';
import { waitUntil } from '../system/time.ts';
import { supervise } from './supervise.ts';

const POLL_MS = 500;

const [dir = '', pid] = process.argv.slice(2);
process.title = 'claude-safe supervisor';
superviseAlone().then(
  () => process.exit(),
  (error: unknown) => logFault('a supervisor failed', error).then(() => process.exit(1)),
);

async function superviseAlone(): Promise<void> {
  const identity = identify(Number(pid));
  if (!identity) return;
  const files = new RunFiles(dir);
  files.repair();
  const listener = await listenOn(dir);
  const facts: RunFacts = {
    startedAt: new Date().toISOString(),
    cwd: process.cwd(),
    settings: await loadSettings({}),
    hasChosenBackupDir: false,
    ownArguments: [],
    program: '',
    version: undefined,
    invocation: describeInvocation([]),
    sessionId: undefined,
    forkOf: undefined,
    hooksOffBy: undefined,
    moduleReportsTools: false,
  };
  const ended = waitUntil(() => !isAlive(identity), Number.POSITIVE_INFINITY, POLL_MS).then(() => undefined);
  await supervise({
    facts,
    files,
    listener,
    claude: {
      identity: Promise.resolve(identity),
      ended,
      quit: () => void (isAlive(identity) && sendSignal(identity.pid, 'SIGTERM')),
    },
  });
  listener.close();
  await endRun(dir);
}
