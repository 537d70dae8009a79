// A supervisor alone, for a Claude Code that is not its child. Arguments: the run's folder, the pid to protect,
// and the plugin's folder.

import { join } from 'node:path';
import * as z from 'zod/mini';
import { describeInvocation } from '../claude/cli/arguments.ts';
import { asksForNoHistory } from '../claude/cli/history.ts';
import { LAUNCH_FILE, rememberPlugin } from '../claude/hooks/plugin.ts';
import type { RunFacts } from '../feature/run.ts';
import { listenOn } from '../protocol/socket-listener.ts';
import { defaultSettings } from '../settings/load.ts';
import { readStored } from '../store/format.ts';
import { endRun, RunFiles } from '../store/run-dir.ts';
import { SafeError } from '../system/errors.ts';
import { logFault } from '../system/log-fault.ts';
import type { ProcessIdentity } from '../system/process/identity.ts';
import { identify, isAlive, sendSignal } from '../system/process/identity.ts';
import { waitUntil } from '../system/time.ts';
import { supervise } from './supervise.ts';

const POLL_MS = 500;

const launchSchema = z.object({
  settings: z.record(z.string(), z.unknown()),
  program: z.string(),
  version: z.optional(z.string()),
  hasChosenBackupDir: z.boolean(),
  moduleReportsTools: z.boolean(),
  exitCodesDir: z.optional(z.string()),
});

const [dir = '', pid, pluginDir = ''] = process.argv.slice(2);
process.title = 'claude-safe supervisor';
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
  const launch = await readStored(join(pluginDir, LAUNCH_FILE), launchSchema);
  if (!launch) throw new SafeError('NO_PLUGIN', `${pluginDir} is not our plugin.`);
  files.publish('owner', `${identity.pid} ${process.pid}\n`);
  const listener = await listenOn(dir);
  const invocation = describeInvocation([]);
  const facts: RunFacts = {
    ...launch,
    // The launch may have been by an older release, which had fewer settings.
    settings: { ...defaultSettings(), ...launch.settings },
    version: launch.version,
    exitCodesDir: launch.exitCodesDir,
    startedAt: new Date().toISOString(),
    cwd: process.cwd(),
    ownArguments: [],
    invocation,
    keepsHistory: !(await asksForNoHistory(invocation, launch.version)),
    sessionId: undefined,
    forkOf: undefined,
    hooksOffBy: undefined,
    isBackground: true,
  };
  const ended = waitUntil(() => !isAlive(identity), Number.POSITIVE_INFINITY, POLL_MS).then(() => undefined);
  await supervise({
    facts,
    files,
    listener,
    plugin: rememberPlugin(pluginDir),
    claude: {
      identity: Promise.resolve(identity),
      ended,
      quit: () => void (isAlive(identity) && sendSignal(identity.pid, 'SIGTERM')),
    },
  });
  listener.close();
}
