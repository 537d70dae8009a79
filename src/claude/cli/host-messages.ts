import { isObject, parseJson } from '../../system/fs/json-file.ts';

/** A line of `--output-format stream-json` that tells the host that a task was stopped. */
export type StopMessage = {
  taskId: string;
  /** A resumed Claude Code says so of every task whose end is not in the transcript, whatever became of it. */
  isAssumed: boolean;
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
    isAssumed: message.reason === 'unfinished_at_resume',
    withOutcome: (status, summary) => `${JSON.stringify({ ...message, status, summary })}\n`,
  };
}
