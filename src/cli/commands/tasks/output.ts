import { once } from 'node:events';
import { StringDecoder } from 'node:string_decoder';
import { setTimeout as sleep } from 'node:timers/promises';
import { logSize, readLog, tailOffset } from '../../../registry/log.ts';
import { requireTask } from '../../../registry/lookup.ts';
import { readTask, type Task, taskLogDir } from '../../../registry/registry.ts';
import { usageError } from '../../../system/errors.ts';
import { printable } from '../../../system/text/plain.ts';
import { defineCommand } from '../../command.ts';
import { viewOf } from './list.ts';

const CHUNK_BYTES = 1024 * 1024;
const FOLLOW_POLL_MS = 100;

export const output = defineCommand({
  usage: 'output <id>',
  summary: "Print a background command's output",
  examples: [['$0 tasks output b1zlcp11f --tail 20 --follow', 'The last lines, then the rest as it comes']],
  options: (parser) =>
    parser
      .positional('id', { type: 'string', demandOption: true })
      .option('follow', { type: 'boolean', alias: 'f', describe: 'Keep printing until the command ends' })
      .option('tail', { type: 'number', requiresArg: true, describe: 'Only the last N lines' }),
  async run({ id, follow = false, tail }, { cwd, json }) {
    if (tail !== undefined && !(Number.isInteger(tail) && tail >= 0))
      throw usageError('--tail needs a whole number.', 'For example: --tail 20');
    const task = requireTask(id, cwd);
    const decoder = new StringDecoder('utf8');
    let text = '';
    for await (const bytes of chunksOf(task, tail, follow)) {
      if (json) text += decoder.write(bytes);
      // A pipe gets the very bytes. A terminal gets only text, since a log can hold anything.
      else if (!process.stdout.write(process.stdout.isTTY ? printable(decoder.write(bytes)) : bytes))
        await once(process.stdout, 'drain');
    }
    return { ...viewOf(readTask(task.key) ?? task), output: text };
  },
  show: () => '',
});

async function* chunksOf({ key }: Task, tail: number | undefined, follows: boolean): AsyncGenerator<Buffer> {
  const dir = taskLogDir(key);
  let offset = tail === undefined ? 0 : tailOffset(dir, tail);
  // Without a fixed end, a task that writes faster than we print would never let us finish.
  const end = follows ? Number.POSITIVE_INFINITY : logSize(dir);
  while (offset < end) {
    const isRunning = follows && readTask(key)?.status === 'running';
    const { bytes, next } = readLog(dir, offset, CHUNK_BYTES);
    offset = next;
    if (bytes.length > 0) yield bytes;
    else if (isRunning) await sleep(FOLLOW_POLL_MS);
    else return;
  }
}
