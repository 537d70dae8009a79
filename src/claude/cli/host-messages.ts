import { isObject, parseJson } from '../../system/fs/json-file.ts';

/** A line of `--output-format stream-json` that tells the host that a task was stopped. */
export type StopMessage = {
  taskId: string;
  /** The same message as a line, for a task that was not stopped but ran to its end. */
  withOutcome(status: 'completed' | 'failed', summary: string): string;
};

/** These messages are short, so a long line need not be parsed. */
const LONGEST = 20_000;

export function readStopMessage(line: Buffer): StopMessage | undefined {
  if (line.length > LONGEST || !line.includes('"task_id"')) return undefined;
  const message = parseJson(line.toString());
  if (!isObject(message) || message.type !== 'system' || typeof message.task_id !== 'string') return undefined;
  const isStop =
    (message.subtype === 'task_notification' && message.status === 'stopped') ||
    (message.subtype === 'task_updated' && isObject(message.patch) && message.patch.status === 'killed');
  if (!isStop) return undefined;
  return {
    taskId: message.task_id,
    withOutcome(status, summary) {
      const changes = isObject(message.patch) ? { patch: { ...message.patch, status } } : { status, summary };
      return `${JSON.stringify({ ...message, ...changes, reason: undefined })}\n`;
    },
  };
}
