// A keeper's two sources of output: a pipe of its own, and the file that Claude Code gave the command.

import { execFileSync } from 'node:child_process';
import { closeSync, constants, createReadStream, openSync, realpathSync, rmSync } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { OUTPUT_MARK } from '../../claude/cli/task-output.ts';
import { createLogWriter } from '../../registry/log.ts';
import { readRecord, taskLogDir } from '../../registry/registry.ts';
import { makePrivateDir } from '../../system/fs/durable.ts';
import { readChunks } from '../../system/fs/ranges.ts';
import { findPrograms } from '../../system/process/find-program.ts';
import { POLL_MS } from './keeping.ts';

export async function writeLog(output: AsyncIterable<Buffer>, key: string, maxLogBytes: number): Promise<void> {
  const log = createLogWriter(taskLogDir(key), maxLogBytes);
  for await (const bytes of output) log.write(bytes);
  log.close();
}

/**
 * Makes a named pipe, because Node's own pipes are sockets, on which `echo > /dev/stderr` fails. A stop also uses its
 * path to find the processes that still write to it.
 */
export async function openPipe(dir: string): Promise<{ path: string; writer: number; output: AsyncIterable<Buffer> }> {
  await makePrivateDir(dir);
  const path = join(realpathSync(dir), 'pipe');
  const [mkfifo = '/usr/bin/mkfifo'] = findPrograms('mkfifo');
  execFileSync(mkfifo, ['-m', '600', path], { stdio: 'ignore' });
  // Opening either end waits for the other, unless this one is open.
  const opener = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  const writer = openSync(path, 'w');
  const reader = openSync(path, 'r');
  closeSync(opener);
  async function* output(): AsyncGenerator<Buffer> {
    yield* createReadStream(path, { fd: reader });
    rmSync(path, { force: true });
  }
  return { path, writer, output: output() };
}

/** Yields what is appended to `file` until `ended` resolves, or until another keeper takes the task over. */
export async function* followFile(file: FileHandle, key: string, ended: Promise<unknown>): AsyncGenerator<Buffer> {
  const end = new AbortController();
  void ended.then(() => end.abort());
  try {
    for (let offset = 0; ; await sleep(POLL_MS)) {
      const isLastLook = end.signal.aborted;
      const { size } = await file.stat();
      // A keeper takes over before its command writes, so the bytes that were there before this check are ours.
      if (size > offset && (readRecord(key)?.watcher.pid ?? process.pid) !== process.pid) return;
      for await (const chunk of readChunks(file, offset, size)) {
        offset += chunk.length;
        yield Buffer.from(chunk.toString('latin1').replace(OUTPUT_MARK, ''), 'latin1');
      }
      if (isLastLook) return;
    }
  } finally {
    await file.close();
  }
}
