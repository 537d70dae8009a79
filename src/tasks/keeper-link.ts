import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { hasCode } from '../system/errors.ts';
import { packageFile } from '../system/fs/paths.ts';
import type { Exit } from '../system/process/exit.ts';

/** The variable by which a task's descendants are known, however far they have strayed. */
export const TASK_MARKER = 'CLAUDE_SAFE_RUN_TASK';

/** The keeper's descriptors for talking to its starter, and for Claude Code's own output file. */
export const LINK_FD = 3;
export const RELAY_FD = 4;

export type KeeperOrder = { key: string; argv: string[]; maxLogBytes: number; relays: boolean };
export type KeeperNews = { started: true } | { failed: string } | { exit: Exit };

/** Starts a keeper for a task that is already in the registry, and yields its news until it lets go. */
export async function* startKeeper(order: KeeperOrder): AsyncGenerator<KeeperNews> {
  // The shell exits at once, which takes the keeper out of the tree that Claude Code kills. The order goes over the
  // link and not in arguments, so that `pkill -f` aimed at the command misses its keeper.
  // No V8 flag is given: each Node refuses some that the one before took.
  const starter = spawn('/bin/sh', ['-c', '"$@" &', 'sh', process.execPath, packageFile('dist/keeper.cjs')], {
    detached: true,
    env: { PATH: '/usr/bin:/bin', HOME: process.env.HOME, XDG_STATE_HOME: process.env.XDG_STATE_HOME },
    stdio: ['ignore', 'ignore', 'ignore', 'pipe', order.relays ? 1 : 'ignore'],
  });
  const link = starter.stdio[LINK_FD] as Duplex;

  link.write(`${JSON.stringify({ ...order, env: process.env })}\n`);
  try {
    for await (const line of createInterface({ input: link })) yield JSON.parse(line);
  } catch (error) {
    // A keeper that dies before it has read its order resets the link.
    if (!hasCode(error, 'ECONNRESET', 'EPIPE')) throw error;
  } finally {
    link.destroy();
  }
}
