// With `--output-format stream-json`, Claude Code tells its host what became of each background command. It calls a
// kept command "stopped" as soon as it has let go of it, so we hold that message back until the command really ends.

import { Transform, type TransformCallback } from 'node:stream';
import { readStopMessage, type StopMessage } from '../claude/cli/host-messages.ts';
import { describeStatus, findTask } from '../registry/lookup.ts';
import { readTask, type Task } from '../registry/registry.ts';
import { NEWLINE } from '../system/fs/lines.ts';
import { logFault } from '../system/log-fault.ts';

const POLL_MS = 200;

type HeldMessage = { line: Buffer; message: StopMessage; taskKey: string };

/** Passes every other line on unchanged and in order. A message about a command that outlives the stream is dropped. */
export class HostStream extends Transform {
  private unfinishedLine: Buffer[] = [];
  private held: HeldMessage[] = [];
  private polling: NodeJS.Timeout | undefined;

  override _transform(chunk: Buffer, _encoding: string, done: TransformCallback): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      const line = Buffer.concat([...this.unfinishedLine.splice(0), chunk.subarray(start, end + 1)]);
      start = end + 1;
      if (!this.holdIfAboutKeptCommand(line)) this.push(line);
    }
    if (start < chunk.length) this.unfinishedLine.push(chunk.subarray(start));
    done();
  }

  override _flush(done: TransformCallback): void {
    this.releaseEnded();
    this.held = [];
    done(null, Buffer.concat(this.unfinishedLine));
  }

  private holdIfAboutKeptCommand(line: Buffer): boolean {
    const message = readStopMessage(line);
    const task = message && unlessUnreadable(() => findTask(message.taskId, process.cwd()));
    if (!message || !task?.kept) return false;
    this.held.push({ line, message, taskKey: task.key });
    this.releaseEnded();
    return true;
  }

  private releaseEnded(): void {
    clearTimeout(this.polling);
    this.held = this.held.filter(({ line, message, taskKey }) => {
      const task = unlessUnreadable(() => readTask(taskKey));
      if (task?.status === 'running') return true;
      if (task?.status === 'completed' || task?.status === 'failed')
        this.push(message.withOutcome(task.status, `Background command ${describeStatus(task)}`));
      else this.push(line);
      return false;
    });
    if (this.held.length > 0) this.polling = setTimeout(() => this.releaseEnded(), POLL_MS).unref();
  }
}

/** If our record cannot be read, the host hears what Claude Code said. */
function unlessUnreadable(read: () => Task | undefined): Task | undefined {
  try {
    return read();
  } catch (error) {
    void logFault('a message to the host was not checked', error);
    return undefined;
  }
}
