// A host such as the Agent SDK hears from Claude Code what became of each background command. Claude Code knows only
// the proxy of a kept one, so this keeps what the host hears true.

import type { Readable } from 'node:stream';
import { readStopMessage } from '../claude/cli/host-messages.ts';
import { describeStatus, findTask } from '../registry/lookup.ts';
import { NEWLINE } from '../system/fs/lines.ts';
import { logFault } from '../system/log-fault.ts';
import { stopTask } from '../tasks/stop.ts';

/** Yields Claude Code's output line by line. `isEnding` says whether we have passed it a signal to end. */
export async function* truthfulLines(output: Readable, isEnding: () => boolean): AsyncGenerator<Buffer> {
  let unfinished: Buffer[] = [];
  for await (const chunk of output as AsyncIterable<Buffer>) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      const line = Buffer.concat([...unfinished, chunk.subarray(start, end + 1)]);
      unfinished = [];
      start = end + 1;
      try {
        yield* makeTrue(line, isEnding());
      } catch (error) {
        void logFault('a message to the host was not checked', error);
        yield line;
      }
    }
    if (start < chunk.length) unfinished.push(chunk.subarray(start));
  }
  yield* unfinished;
}

/** The stops that are under way, by the task's key. A command gets a few seconds to end, and the stream does not wait. */
const stopping = new Map<string, Promise<unknown>>();

export function stopsFinished(): Promise<unknown> {
  return Promise.all(stopping.values());
}

/** The line to pass on, or none. */
function makeTrue(line: Buffer, isEnding: boolean): Buffer[] {
  const message = readStopMessage(line);
  const task = message && findTask(message.taskId, process.cwd());
  if (!message || !task?.kept) return [line];
  if (task.status === 'running' && !task.stopRequested && !stopping.has(task.key)) {
    if (message.isAssumed || isEnding) return [];
    // Nobody has asked Claude Code to end, so it has stopped this command on purpose, as it does when the host asks.
    const stop = stopTask(task.key, { reported: true });
    stopping.set(
      task.key,
      stop.catch((error: unknown) => logFault('a command was not stopped', error)),
    );
  }
  if (!message.isAssumed || (task.status !== 'completed' && task.status !== 'failed')) return [line];
  return [Buffer.from(message.withOutcome(task.status, `Background command ${describeStatus(task)}`))];
}
