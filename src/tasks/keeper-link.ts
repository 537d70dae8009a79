// How a keeper is started, and what it and its starter tell each other over the socket between them.

import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { packageFile } from '../system/fs/paths.ts';
import { hiddenDescriptors } from '../system/process/descriptors.ts';
import type { Exit } from '../system/process/exit.ts';
import type { ProcessIdentity } from '../system/process/identity.ts';
import { nodeProgram } from '../system/process/node-program.ts';

/** This variable holds the task's key, so that we know the command's descendants even after they leave its tree. */
export const TASK_MARKER = 'CLAUDE_SAFE_RUN_TASK';

/** The keeper's descriptors for the socket, and for the stdout and stdin that Claude Code gave the command. */
export const [LINK_FD, CLAUDE_OUTPUT_FD, CLAUDE_INPUT_FD] = [3, 4, 5];

/** The keeper starts the command itself. `hasProxy` says that the starter stands in for it in Claude Code's tree. */
export type StartOrder = { argv: string[]; env: NodeJS.ProcessEnv; hasProxy: boolean };
/** Claude Code has started the command, and the keeper follows it. */
export type FollowOrder = { claude: ProcessIdentity; isMonitor: boolean };
export type KeeperOrder = { key: string; maxLogBytes: number } & (StartOrder | FollowOrder);
export type KeeperMessage = { started: true } | { failed: string } | { exit: Exit };

export type Keeper = {
  /** Resolves to the reason if the keeper could not take charge of the command. */
  failure: Promise<string | undefined>;
  /** Resolves once the keeper has closed the socket, with the command's exit if it is known. */
  closed: Promise<Exit | undefined>;
  /** Passes on what Claude Code said of the end of a followed command. */
  reportEnd(exitCode: number | null): void;
  disconnect(): void;
};

export function startKeeper(order: KeeperOrder): Keeper {
  const { HOME, XDG_STATE_HOME, PATH = '' } = process.env;
  const fromClaude = 'argv' in order && order.hasProxy ? [1, 0] : (['ignore', 'ignore'] as const);
  // The shell exits at once, which takes the keeper out of the tree that Claude Code kills. The order goes over the
  // socket and not in arguments, so that `pkill -f` aimed at the command misses its keeper.
  // No V8 flag is given: each Node refuses some that the one before took.
  const starter = spawn('/bin/sh', ['-c', '"$@" &', 'sh', nodeProgram(), packageFile('dist/keeper.cjs')], {
    detached: true,
    // NixOS has none of its programs in the usual folders.
    env: { PATH: `/usr/bin:/bin:${PATH}`, HOME, XDG_STATE_HOME },
    stdio: ['ignore', 'ignore', 'ignore', 'pipe', ...fromClaude, ...hiddenDescriptors().slice(CLAUDE_INPUT_FD - 2)],
  });
  const link = starter.stdio[LINK_FD] as Duplex;
  const send = (message: unknown): void => void link.write(`${JSON.stringify(message)}\n`);
  let exit: Exit | undefined;
  const closed = new Promise<Exit | undefined>((resolve) => link.on('close', () => resolve(exit)));
  const failure = new Promise<string | undefined>((resolve) => {
    // A keeper that dies resets the socket, which then closes.
    const lines = createInterface({ input: link }).on('error', () => link.destroy());
    lines.on('line', (line) => {
      const message: KeeperMessage = JSON.parse(line);
      if ('exit' in message) exit = message.exit;
      else resolve('failed' in message ? message.failed : undefined);
    });
    for (const emitter of [starter, link]) emitter.on('error', () => link.destroy());
    void closed.then(() => resolve('The process that should keep it running did not start.'));
  });
  send(order);
  return { failure, closed, reportEnd: send, disconnect: () => link.destroy() };
}
