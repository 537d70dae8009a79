import { chmodSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { socketPath } from '../store/run-dir.ts';
import { PRIVATE_FILE } from '../system/fs/durable.ts';

/** The run's socket. It listens long before Claude Code can call, and holds callers until the supervisor has loaded. */
export type SocketListener = {
  called: Promise<unknown>;
  admit(serve: (connection: Socket) => void): void;
  close(): void;
};

export async function listenOn(runDir: string): Promise<SocketListener> {
  const waiting: Socket[] = [];
  let serve = (connection: Socket): void => void waiting.push(connection);
  const server = createServer({ pauseOnConnect: true, allowHalfOpen: true }, (connection) => {
    connection.on('error', () => connection.destroy());
    serve(connection);
  });
  await new Promise<void>((resolve, reject) => server.on('error', reject).listen(socketPath(runDir), resolve));
  chmodSync(socketPath(runDir), PRIVATE_FILE);
  const admit: SocketListener['admit'] = (next) => {
    serve = next;
    for (const connection of waiting.splice(0)) next(connection);
  };
  return {
    called: new Promise((resolve) => server.once('connection', resolve)),
    admit,
    close() {
      admit((connection) => connection.destroy());
      server.close();
    },
  };
}
