import { describeStatus, inProject } from '../../../registry/lookup.ts';
import { listTasks, type Task, taskLogDir } from '../../../registry/registry.ts';
import { abbreviateHome } from '../../../system/fs/paths.ts';
import { formatAge } from '../../../system/text/format.ts';
import { warn } from '../../../system/text/stdio.ts';
import { defineCommand } from '../../command.ts';
import { table } from '../../table.ts';

export type TaskView = Pick<
  Task,
  'id' | 'status' | 'exitCode' | 'command' | 'description' | 'cwd' | 'sessionId' | 'startedAt' | 'endedAt' | 'kept'
> & { pid: number | null; logDir: string };

let logRoot: string | undefined;

/** The fields that `--json` promises. */
export function viewOf(task: Task): TaskView {
  logRoot ??= taskLogDir('');
  const { id, status, exitCode, command, description, cwd, sessionId, startedAt, endedAt, kept } = task;
  return {
    id,
    status,
    exitCode,
    command,
    description,
    cwd,
    sessionId,
    startedAt,
    endedAt,
    kept,
    pid: task.process?.pid ?? null,
    logDir: `${logRoot}/${task.key}`,
  };
}

export const list = defineCommand({
  usage: ['list', '$0'],
  summary: "List this project's background commands",
  examples: [['$0 tasks list --all', 'List those of every project']],
  options: (parser) => parser.option('all', { type: 'boolean', describe: 'Of every project' }),
  run: async ({ all }, { cwd }) =>
    listTasks(warn)
      .filter(all ? Boolean : inProject(cwd))
      .map(viewOf),
  show(tasks, style) {
    if (tasks.length === 0) return 'No background commands were found.';
    const paints = {
      running: style.green,
      completed: String,
      stopped: style.dim,
      failed: style.red,
      lost: style.yellow,
    };
    return table<TaskView>(
      tasks,
      [
        { title: 'ID', cell: ({ id }) => id },
        { title: 'STATUS', cell: describeStatus, paint: (text, { status }) => paints[status](text) },
        { title: 'STARTED', cell: ({ startedAt }) => formatAge(startedAt) },
        { title: 'FOLDER', cell: ({ cwd }) => abbreviateHome(cwd), shrinks: true, keepsEnd: true },
        { title: 'COMMAND', cell: ({ command }) => command, shrinks: true },
      ],
      style,
    );
  },
});
