import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod/mini';
import { describeTask } from '../handoff/brief.ts';
import { logSize, readLogText, tailOffset } from '../registry/log.ts';
import { unknownTask, waitForTask } from '../registry/lookup.ts';
import { type Task, taskLogDir } from '../registry/registry.ts';
import { listSavedReports, type SavedReport } from '../reports/saved.ts';
import { SafeError } from '../system/errors.ts';
import { head, oneLine, printable, shorten } from '../system/text/plain.ts';
import { stopTask } from '../tasks/stop.ts';
import { findTaskInReach, tasksInReach } from './reach.ts';
import { defineTool, type Tool, type ToolContext } from './tool.ts';

/** Well under the size at which Claude Code moves a tool's result to a file. */
const PAGE_SIZE = 20_000;
const LIST_PAGE = 100;
const DEFAULT_TAIL = 100;
const WAIT_TAIL = 20;
const DEFAULT_WAIT_SECONDS = 30;
const REPORT_POLL_MS = 300;

const id = z.string();
const whole = (description: string) => z.optional(z.number().check(z.gte(0), z.describe(description)));

export const taskTools: Tool[] = [
  defineTool(
    'task_list',
    'reads',
    "List background commands and subagents' reports, also from before a compaction or a restart.",
    z.object({ offset: whole('Rows to skip') }),
    list,
  ),
  defineTool(
    'task_output',
    'reads',
    "Read a background command's output or a subagent's report, a page at a time.",
    z.object({
      id,
      tail: whole("A command's last lines. Default 100"),
      offset: whole('Read from here; 0 is the start'),
    }),
    async ({ id: wanted, tail, offset }, context) => {
      const found = await find(wanted, context);
      return 'path' in found ? pageOfReport(found, offset) : pageOfLog(found, { tail, offset });
    },
  ),
  defineTool(
    'task_wait',
    'reads',
    'Wait for a background command or a subagent to end.',
    z.object({ id, timeout: z.optional(z.number().check(z.gte(0), z.lte(600), z.describe('Seconds. Default 30'))) }),
    wait,
  ),
  defineTool('task_stop', 'ends', 'Stop a background command and all that it started.', z.object({ id }), stop),
];

async function list({ offset = 0 }: { offset?: number }, context: ToolContext): Promise<string> {
  const tasks = await tasksInReach(context);
  const reports = await listSavedReports(context.folder, context);
  const rows = [
    ...tasks.filter(({ status }) => status === 'running').map(describeTask),
    ...reports.toReversed().map(describeReport),
    ...tasks
      .filter(({ status }) => status !== 'running')
      .toReversed()
      .map(describeTask),
  ];
  const end = Math.floor(offset) + LIST_PAGE;
  const more = rows.length > end ? [`[${rows.length - end} more: offset ${end}]`] : [];
  return rows.length === 0
    ? 'There are no background commands and no reports.'
    : [...rows.slice(offset, end), ...more].join('\n');
}

async function wait(
  { id: wanted, timeout = DEFAULT_WAIT_SECONDS }: { id: string; timeout?: number },
  context: ToolContext,
): Promise<string> {
  const deadline = Date.now() + timeout * 1000;
  let found = await find(wanted, context);
  if (!('path' in found))
    return pageOfLog(await waitForTask(found, timeout * 1000, context.signal), { tail: WAIT_TAIL });
  while (found.status === 'running' && Date.now() < deadline && !context.signal.aborted) {
    await sleep(REPORT_POLL_MS);
    found = await find(wanted, context);
  }
  return 'path' in found ? describeReport(found) : describeTask(found);
}

async function stop({ id: wanted }: { id: string }, context: ToolContext): Promise<string> {
  const found = await find(wanted, context);
  if ('path' in found)
    throw new SafeError('NOT_A_COMMAND', `${wanted} is a subagent (${found.status}).`, {
      hint: 'TaskStop stops a running one.',
    });
  const result = await stopTask(found.key, { reported: true });
  if (!result) throw unknownTask(wanted, context.cwd);
  const survivors =
    result.survivors.length > 0 ? `\nThese processes are still running: ${result.survivors.join(', ')}.` : '';
  return `${result.wasRunning ? '' : 'It had already ended. '}${describeTask(result.task)}${survivors}`;
}

async function find(wanted: string, context: ToolContext): Promise<Task | SavedReport> {
  const reports = await listSavedReports(context.folder, context);
  const found = reports.find(({ taskId }) => taskId === wanted) ?? (await findTaskInReach(wanted, context));
  if (found) return found;
  if (context.isConfined)
    throw new SafeError('UNKNOWN_TASK', `This session has no background command or report "${wanted}".`, {
      hint: 'task_list shows those that it has.',
    });
  throw unknownTask(
    wanted,
    context.cwd,
    reports.map(({ taskId }) => taskId),
  );
}

function describeReport({ taskId, status, description }: SavedReport): string {
  return `${taskId} [subagent, ${status}] ${shorten(oneLine(description), 120)}`;
}

async function pageOfReport(report: SavedReport, offset = 0): Promise<string> {
  const text = await readFile(report.path, 'utf8');
  const page = head(text.slice(offset), PAGE_SIZE).toWellFormed();
  const next = Math.floor(offset) + page.length;
  return `${page}\n[${next < text.length ? `${text.length - next} more characters: offset ${next}` : 'End of the report'}]`;
}

function pageOfLog(task: Task, { tail = DEFAULT_TAIL, offset }: { tail?: number; offset?: number }): string {
  const dir = taskLogDir(task.key);
  const size = logSize(dir);
  const wanted = Math.floor(offset ?? Math.max(tailOffset(dir, Math.floor(tail)), size - PAGE_SIZE));
  const { text, start, next } = readLogText(dir, wanted, PAGE_SIZE);
  const position =
    size === 0
      ? 'No output'
      : `Bytes ${Math.min(start, size)} to ${Math.min(next, size)} of ${size}${next < size ? `; more: offset ${next}` : ''}`;
  return `${describeTask(task)}\n[${position}]\n${printable(text)}`;
}
