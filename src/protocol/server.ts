import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type * as z from 'zod/mini';
import { explain, SafeError } from '../system/errors.ts';
import { parseJson } from '../system/fs/json-file.ts';
import type { Logger } from '../system/log.ts';
import type { SocketListener } from './socket-listener.ts';

/** A hook's payload holds a whole tool result, which may be a screenshot. */
export const MESSAGE_LIMIT_BYTES = 32 * 1024 * 1024;
const SILENCE_MS = 10_000;

export type Message = { body: string; query: URLSearchParams; gone: AbortSignal };

/** A string is sent as it is, and an object as JSON. A `SafeError` becomes a refusal with its text. */
export type Routes = Record<string, (message: Message) => Promise<string | object> | string | object>;

export function serve(listener: SocketListener, routes: Routes, log: Logger): void {
  const server = createServer((request, response) => {
    answer(routes, request, response).then(
      (result) => response.end(typeof result === 'string' ? result : JSON.stringify(result)),
      (error: unknown) => {
        log.warn({ err: error, route: request.url }, 'refused a message');
        response.writeHead(error instanceof SafeError ? 400 : 500, { connection: 'close' }).end(explain(error));
      },
    );
  });
  listener.admit((connection) => {
    server.emit('connection', connection);
    connection.resume();
  });
}

export function parseMessage<T>(schema: z.ZodMiniType<T>, { body }: Message): T {
  const parsed = schema.safeParse(parseJson(body));
  if (!parsed.success) throw new SafeError('BAD_MESSAGE', 'The message is malformed.');
  return parsed.data;
}

async function answer(routes: Routes, request: IncomingMessage, response: ServerResponse): Promise<string | object> {
  const [path = '', query] = (request.url ?? '').split('?');
  const route = Object.hasOwn(routes, path) ? routes[path] : undefined;
  if (!route) throw new SafeError('BAD_MESSAGE', 'There is no such route.');
  const gone = new AbortController();
  response.once('close', () => response.writableEnded || gone.abort());
  return route({ body: await readBody(request), query: new URLSearchParams(query), gone: gone.signal });
}

async function readBody(request: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  const timer = setTimeout(() => request.destroy(), SILENCE_MS);
  try {
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      size += chunk.length;
      if (size > MESSAGE_LIMIT_BYTES) throw new SafeError('BAD_MESSAGE', 'The message is too large.');
      chunks.push(chunk);
    }
  } finally {
    clearTimeout(timer);
  }
  return Buffer.concat(chunks).toString();
}
