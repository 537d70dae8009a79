import { once } from 'node:events';
import { rmSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { Duplex, PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { expect, it, onTestFinished, vi } from 'vitest';
import { ask, statusOf } from '../../src/protocol/client.ts';
import { MESSAGE_LIMIT_BYTES, serve } from '../../src/protocol/server.ts';
import { listenOn } from '../../src/protocol/socket-listener.ts';
import { postTo } from '../../src/protocol/transport.ts';
import { fromView, openLink } from '../../src/protocol/view-link.ts';
import { socketPath } from '../../src/store/run-dir.ts';
import { SafeError } from '../../src/system/errors.ts';
import { scratchDir } from '../rig/index.ts';

const STATUS = { heard: {}, hasModule: true };
const log = { warn() {} };

async function listening(answers) {
  const dir = scratchDir();
  const listener = await listenOn(dir);
  onTestFinished(() => listener.close());
  if (answers) serve(listener, { status: () => STATUS, ...answers }, log);
  return { dir, listener };
}

it('carries text as it is, JSON by its schema, and the pid of the caller', async () => {
  const { dir } = await listening({ hook: (body, { pid }) => `${pid} ${body}`, compact: ({ preserve }) => preserve });
  const body = `"Größe" ${'🙂'.repeat(100_000)}\n`;
  expect(await postTo(dir, '/hook?v=1&pid=7', body)).toBe(`7 ${body}`);
  expect(await ask(dir, 'compact', { preserve: 'a "b"' })).toBe('a "b"');
});

it('holds a caller until a supervisor is ready, on a socket that only its owner can reach', async () => {
  const { dir, listener } = await listening();
  const reply = statusOf({ dir });
  await listener.called;
  serve(listener, { status: () => STATUS }, log);
  expect([await reply, statSync(socketPath(dir)).mode & 0o777]).toEqual([STATUS, 0o600]);
});

it('refuses what it cannot read, runs no handler for it, and goes on', async () => {
  const handler = vi.fn();
  const { dir } = await listening({ compact: handler, hook: handler });
  expect(await text(connect(socketPath(dir)).end('\0\xffnot http\r\n\r\n'))).toContain('400');
  for (const body of ['{', 'null', '[]', '{"clear": 1}', '{"unknown": true}'])
    await expect(postTo(dir, '/compact', body)).rejects.toThrow('malformed');
  await expect(postTo(dir, '/hook', Buffer.alloc(MESSAGE_LIMIT_BYTES + 1, ' '))).rejects.toThrow();
  expect([handler.mock.calls.length, await statusOf({ dir })]).toEqual([0, STATUS]);
});

it('answers a caller that names no version, and tells a newer one what to do', async () => {
  const { dir } = await listening({});
  expect(JSON.parse(await postTo(dir, '/status'))).toEqual(STATUS);
  for (const route of ['/status?v=2', '/of-the-future', '/constructor'])
    await expect(postTo(dir, route)).rejects.toThrow(/older claude-safe.*Exit it and resume it/s);
});

it("reads a newer supervisor's reply, and passes on the reason for a refusal", async () => {
  const { dir } = await listening({
    status: () => ({ ...STATUS, ofTheFuture: 1 }),
    quit: () => Promise.reject(new SafeError('BUSY', 'Not now.')),
  });
  expect(await statusOf({ dir })).toEqual(STATUS);
  await expect(ask(dir, 'quit', {})).rejects.toMatchObject({ code: 'REFUSED', message: 'Not now.' });
});

it('tells a handler when its caller has gone', async () => {
  const signals = [];
  const { dir } = await listening({ hook: (_, { gone }) => signals.push(gone) && once(gone, 'abort') });
  const caller = connect(socketPath(dir));
  caller.write('POST /hook HTTP/1.1\r\nHost: x\r\nContent-Length: 0\r\n\r\n');
  await vi.waitFor(() => expect(signals).toMatchObject([{ aborted: false }]), 30_000);
  caller.destroy();
  await once(signals[0], 'abort');
});

it('gives up on a supervisor that is silent or gone, and listens again after its socket was deleted', async () => {
  const silent = await listening();
  await expect(ask(silent.dir, 'status', {}, 1)).rejects.toMatchObject({ code: 'NO_SUPERVISOR' });
  const { dir, listener } = await listening({});
  rmSync(socketPath(dir));
  expect(await statusOf({ dir })).toBeUndefined();
  await listener.repair();
  expect(await statusOf({ dir })).toEqual(STATUS);
});

it("reads a terminal's messages across chunks, and passes over those it does not know", async () => {
  const [readable, writable] = [new PassThrough(), new PassThrough()];
  const socket = Duplex.from({ readable, writable });
  const heard = [];
  const send = openLink(socket, fromView, (message) => heard.push(message));
  const keys = { kind: 'keys', bytes: '\x1b[A\n\xff' };
  const lines = `{"kind":"of-the-future"}\nnot json\n{"kind":"signal","signal":"X"}\n${JSON.stringify(keys)}\n`;
  for (const byte of Buffer.from(lines)) readable.write(Buffer.of(byte));
  readable.end();
  await new Promise((resolve) => socket.on('close', resolve));
  expect([heard, send({ kind: 'suspend' })]).toEqual([[keys], false]);
});
