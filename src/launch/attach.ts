// The terminal's side of a run that outlives it. The run itself is in the process of host.entry.ts.

import { spawn } from 'node:child_process';
import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import { resumeArguments } from '../claude/cli/resume-arguments.ts';
import type { RunFacts } from '../feature/run.ts';
import { PROTOCOL_VERSION } from '../protocol/messages.ts';
import type { FromView, ToView } from '../protocol/view-link.ts';
import { openLink, toView } from '../protocol/view-link.ts';
import { socketPath } from '../store/run-dir.ts';
import type { RunRecord } from '../store/runs.ts';
import { packageFile } from '../system/fs/paths.ts';
import type { Exit } from '../system/process/exit.ts';
import { exitLike } from '../system/process/exit.ts';
import { shellQuote } from '../system/text/plain.ts';
import { warn } from '../system/text/stdio.ts';
import type { Size } from '../terminal/child.ts';
import { forwardSignals } from '../terminal/child.ts';
import { OwnTerminal } from '../terminal/view.ts';
import type { LaunchRequest } from './prepare.ts';

/** What the host process is given. `restart` is set for a run that `reopen` starts again. */
export type HostRequest = { request: LaunchRequest; size: Size; restart?: RunFacts['restart'] };

/** Starts a run in a process of its own, which no hang-up reaches. The socket leads to that run's screen. */
export function spawnHost(given: HostRequest, env: NodeJS.ProcessEnv = process.env): Duplex {
  const host = spawn(process.execPath, [packageFile('dist/host.cjs')], {
    detached: true,
    env,
    stdio: ['pipe', 'ignore', 'ignore', 'pipe'],
  });
  host.stdin?.end(JSON.stringify(given));
  host.unref();
  return host.stdio[3] as Duplex;
}

/** Starts such a run, and shows it in this terminal. */
export function startLasting(request: LaunchRequest): Promise<Exit> {
  const terminal = new OwnTerminal();
  const flags = [...request.ownArguments, ...resumeArguments(request.args, { sessionId: undefined })];
  const resumeCommand = ['claude-safe', ...flags, '--continue'].map(shellQuote).join(' ');
  return show(spawnHost({ request, size: terminal.size() }), terminal, resumeCommand);
}

/** Shows a run that is already going in this terminal. Only its owner can reach its socket. */
export async function joinRun({ dir, sessionId, cwd }: RunRecord): Promise<Exit> {
  const { resumeCommandOf } = await import('../keep-going/resume-command.ts');
  const resumeCommand = sessionId ? await resumeCommandOf(sessionId, { cwd }) : 'claude-safe --continue';
  return show(connect(socketPath(dir, 'view')), new OwnTerminal(), resumeCommand);
}

async function show(socket: Duplex, terminal: OwnTerminal, resumeCommand: string): Promise<Exit> {
  const ifLost = `The run was killed, or cannot be reached. To go on: ${resumeCommand}`;
  const { exit, lines } = await new Promise<{ exit: Exit; lines: string[] }>((resolve) => {
    const send = openLink<ToView, FromView>(socket, toView, (message) => {
      if (message.kind === 'output' && !terminal.write(message.bytes)) socket.pause();
      if (message.kind === 'suspend') void terminal.suspend().then(() => send({ kind: 'resumed' }));
      if (message.kind === 'end') resolve(message);
    });
    send({ kind: 'hello', version: PROTOCOL_VERSION, size: terminal.size(), sshAgent: process.env.SSH_AUTH_SOCK });
    terminal.open({
      keys: (bytes) => send({ kind: 'keys', bytes: bytes.toString('latin1') }),
      resized: (size) => send({ kind: 'resize', size }),
      drained: () => socket.resume(),
      stopRequested: () => send({ kind: 'signal', signal: 'SIGTSTP' }),
    });
    // A hang-up ends only this terminal's view. Any other signal is meant for Claude Code.
    forwardSignals((signal) => (signal === 'SIGHUP' ? exitLike({ signal }) : send({ kind: 'signal', signal })));
    socket.on('close', () => resolve({ exit: { code: 1 }, lines: [ifLost] }));
  });
  socket.destroy();
  await terminal.close();
  for (const line of lines) warn(line);
  return exit;
}
