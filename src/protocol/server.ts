import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { explain, SafeError } from '../system/errors.ts';
import type { Logger } from '../system/log.ts';
import type { MessageName, ReplyTo, RequestOf } from './messages.ts';
import { decodeBody, encodeBody, MESSAGES, PROTOCOL_VERSION } from './messages.ts';
import type { SocketListener } from './socket-listener.ts';

/** A hook's payload holds a whole tool result, which may be a screenshot. */
export const MESSAGE_LIMIT_BYTES = 32 * 1024 * 1024;
const SILENCE_MS = 10_000;

/** `gone` aborts when the caller has given up waiting. */
export type Caller = { pid: number | undefined; gone: AbortSignal };

export type Answers = {
  [Name in MessageName]?: (request: RequestOf<Name>, caller: Caller) => Promise<ReplyTo<Name>> | ReplyTo<Name>;
};

/** A `SafeError` from an answer becomes a refusal with its text. */
export function serve(listener: SocketListener, answers: Answers, log: Logger): void {
  const server = createServer((request, response) => {
    answer(answers, request, response).then(
      (body) => response.end(body),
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

async function answer(answers: Answers, request: IncomingMessage, response: ServerResponse): Promise<string> {
  const [path = '', search] = (request.url ?? '').split('?');
  const query = new URLSearchParams(search);
  const name = path.slice(1) as MessageName;
  // The first release named no version.
  if (!Object.hasOwn(answers, name) || Number(query.get('v') ?? 1) > PROTOCOL_VERSION) {
    throw new SafeError('UNKNOWN_MESSAGE', 'This session runs under an older claude-safe, which cannot do that.', {
      hint: 'Exit it and resume it.',
    });
  }
  const gone = new AbortController();
  response.once('close', () => response.writableEnded || gone.abort());
  const handle = answers[name] as (request: unknown, caller: Caller) => unknown;
  const caller = { pid: Number(query.get('pid')) || undefined, gone: gone.signal };
  return encodeBody(
    MESSAGES[name].reply,
    await handle(decodeBody(MESSAGES[name].request, await readBody(request)), caller),
  );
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
