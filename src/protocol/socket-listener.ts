import { once } from 'node:events';
import { chmodSync, existsSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import { socketPath } from '../store/run-dir.ts';
import { PRIVATE_FILE } from '../system/fs/durable.ts';

/** A run's socket. It listens long before Claude Code can call, and holds callers while no supervisor is ready. */
export type SocketListener = {
  called: Promise<unknown>;
  /** With no argument, callers are held again. */
  admit(serve?: (connection: Socket) => void): void;
  /** Listens anew if the socket's file has been removed. */
  repair(): Promise<void>;
  close(): void;
};

export async function listenOn(runDir: string, name?: 'view'): Promise<SocketListener> {
  const path = socketPath(runDir, name);
  const waiting: Socket[] = [];
  const hold = (connection: Socket): void => void waiting.push(connection);
  let serve = hold;

  async function listen(): Promise<Server> {
    const opened = createServer({ pauseOnConnect: true, allowHalfOpen: true }, (connection) => {
      connection.on('error', () => connection.destroy());
      serve(connection);
    });
    await once(opened.listen(path), 'listening');
    chmodSync(path, PRIVATE_FILE);
    return opened;
  }

  function admit(next = hold): void {
    serve = next;
    for (const connection of waiting.splice(0)) next(connection);
  }

  let server = await listen();
  return {
    called: new Promise((resolve) => server.once('connection', resolve)),
    admit,
    async repair() {
      if (existsSync(path)) return;
      // First, because closing removes whatever is at the path. Open connections go on.
      server.close();
      server = await listen();
    },
    close() {
      admit((connection) => connection.destroy());
      server.close();
    },
  };
}
