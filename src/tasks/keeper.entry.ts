// One keeper looks after one background command. It writes the log and records the end, whoever else is still alive.

import { once } from 'node:events';
import { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { explain } from '../system/errors.ts';
import { logFault } from '../system/log-fault.ts';
import { withTimeout } from '../system/time.ts';
import { followCommand } from './keeper/follow-command.ts';
import { RECORD_RETRY_MS, record, type Starter } from './keeper/keeping.ts';
import { writeLog } from './keeper/output.ts';
import { startCommand } from './keeper/start-command.ts';
import { type KeeperMessage, type KeeperOrder, LINK_FD } from './keeper-link.ts';
import { stopTask } from './stop.ts';

/** After the shell exits, how long to wait for the end of its output. Something that it started may hold the pipe. */
const LAST_OUTPUT_MS = 300;

// `pkill node`, aimed at a dev server, should not take its keeper too.
process.title = 'claude-safe keeper';

const link = new Socket({ fd: LINK_FD }).on('error', () => link.destroy());
const lines = createInterface({ input: link }).on('error', () => link.destroy());
const starter: Starter = {
  isConnected: () => link.writable,
  tell: (message: KeeperMessage) => void link.write(`${JSON.stringify(message)}\n`),
  release: () => void link.end(),
};

once(lines, 'line')
  .then(([order]) => keep(JSON.parse(order)))
  .catch((error: unknown) => {
    starter.tell({ failed: explain(error) });
    return logFault('a keeper failed', error);
  })
  .finally(starter.release);

async function keep(order: KeeperOrder): Promise<void> {
  const { key, maxLogBytes } = order;
  lines.on('line', (exitCode) => {
    starter.reportedEnd = { exitCode: JSON.parse(exitCode) };
  });
  const command = await ('argv' in order ? startCommand(key, order, starter) : followCommand(key, order, starter));
  if (!command) return;
  process.chdir('/');
  process.on('SIGTERM', () => void stopTask(key));
  const logged = command.output ? writeLog(command.output, key, maxLogBytes) : Promise.resolve();

  const { exit, changes } = await command.ended;
  await (command.mayOutliveShell ? withTimeout(LAST_OUTPUT_MS, logged) : logged);
  const recorded = record(key, changes);
  // A full disk must not keep Claude Code from hearing of the exit.
  await withTimeout(RECORD_RETRY_MS, recorded);
  if (exit) starter.tell({ exit });
  starter.release();
  await Promise.all([recorded, logged]);
}
