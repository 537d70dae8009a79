import { spawn } from 'node:child_process';
import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import { PROTOCOL_VERSION } from '../protocol/messages.ts';
import type { FromView, ToView } from '../protocol/view-link.ts';
import { openLink, toView } from '../protocol/view-link.ts';
import { socketPath } from '../store/run-dir.ts';
import type { RunRecord } from '../store/runs.ts';
import { packageFile } from '../system/fs/paths.ts';
import type { Exit } from '../system/process/exit.ts';
import { exitLike } from '../system/process/exit.ts';
import { warn } from '../system/text/stdio.ts';
import { forwardSignals } from '../terminal/child.ts';
import { OwnTerminal } from '../terminal/view.ts';
import type { LaunchRequest } from './prepare.ts';

/** Starts a run in a process of its own, which no hang-up reaches, and shows it in this terminal. */
export function startLasting(request: LaunchRequest): Promise<Exit> {
  const terminal = new OwnTerminal();
  const host = spawn(process.execPath, [packageFile('dist/host.cjs')], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore', 'pipe'],
  });
  host.stdin?.end(JSON.stringify({ request, size: terminal.size() }));
  return show(host.stdio[3] as Duplex, terminal);
}

/** Shows a run that is already going in this terminal. Only its owner can reach its socket. */
export function joinRun({ dir }: RunRecord): Promise<Exit> {
  return show(connect(socketPath(dir, 'view')), new OwnTerminal());
}

async function show(socket: Duplex, terminal: OwnTerminal): Promise<Exit> {
  const { exit, lines } = await new Promise<{ exit: Exit; lines: string[] }>((resolve) => {
    const send = openLink<ToView, FromView>(socket, toView, (message) => {
      if (message.kind === 'output' && !terminal.write(message.bytes)) socket.pause();
      if (message.kind === 'suspend') void terminal.suspend().then(() => send({ kind: 'resumed' }));
      if (message.kind === 'end') resolve(message);
    });
    send({ kind: 'hello', version: PROTOCOL_VERSION, size: terminal.size() });
    terminal.open({
      keys: (bytes) => send({ kind: 'keys', bytes: bytes.toString('latin1') }),
      resized: (size) => send({ kind: 'resize', size }),
      drained: () => socket.resume(),
      stopRequested: () => send({ kind: 'signal', signal: 'SIGTSTP' }),
    });
    forwardSignals((signal) => (signal === 'SIGHUP' ? exitLike({ signal }) : send({ kind: 'signal', signal })));
    socket.on('close', () =>
      resolve({
        exit: { code: 1 },
        lines: ['The run was killed, or cannot be reached. To go on: claude-safe --continue'],
      }),
    );
  });
  socket.destroy();
  await terminal.close();
  for (const line of lines) warn(line);
  return exit;
}
