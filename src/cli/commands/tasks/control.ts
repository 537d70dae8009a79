import { describeStatus, inProject, requireTask, waitForTask } from '../../../registry/lookup.ts';
import { listTasks, type Task } from '../../../registry/registry.ts';
import { SafeError, usageError } from '../../../system/errors.ts';
import { count } from '../../../system/text/format.ts';
import { warn } from '../../../system/text/stdio.ts';
import { removeTask } from '../../../tasks/remove.ts';
import { defineCommand } from '../../command.ts';
import { type TaskView, viewOf } from './list.ts';

/** As timeout(1) exits. */
const TIMED_OUT = 124;

const ids = { type: 'string', array: true, describe: 'Task ids' } as const;
const describe = (task: TaskView): string => `${task.id}: ${describeStatus(task)}`;

export const wait = defineCommand({
  usage: 'wait <id>',
  summary: 'Wait for a task to end, and exit with its code',
  examples: [['$0 tasks wait b1zlcp11f && npm run deploy', '']],
  options: (parser) =>
    parser.positional('id', { type: 'string', demandOption: true }).option('timeout', {
      type: 'number',
      requiresArg: true,
      describe: `Give up after this many seconds, and exit with ${TIMED_OUT}`,
    }),
  async run({ id, timeout = Number.POSITIVE_INFINITY }, { cwd }) {
    if (!(timeout >= 0)) throw usageError('--timeout needs a number of seconds.', 'For example: --timeout 60');
    return viewOf(await waitForTask(requireTask(id, cwd), timeout * 1000));
  },
  show: describe,
  exitCode: ({ status, exitCode }) => (status === 'running' ? TIMED_OUT : (exitCode ?? 1)),
});

export const stop = defineCommand({
  usage: 'stop [ids..]',
  summary: 'Stop tasks, and all that they started',
  examples: [['$0 tasks stop --all', 'Every running task of this project']],
  options: (parser) =>
    parser
      .positional('ids', ids)
      .option('all', { type: 'boolean', describe: "This project's running tasks" })
      .option('all-projects', { type: 'boolean', describe: 'The running tasks of every project' }),
  async run(args, { cwd }) {
    const { stopTask } = await import('../../../tasks/stop.ts');
    const isRunning = ({ status }: Task): boolean => status === 'running';
    if (args.allProjects && args.ids?.length)
      throw usageError('Ids and --all-projects exclude each other.', 'Give one of them.');
    const tasks = args.allProjects ? listTasks(warn).filter(isRunning) : choose(args, cwd, isRunning);
    const results = await Promise.all(tasks.map(({ key }) => stopTask(key)));
    const isHere = inProject(cwd);
    const elsewhere = args.all ? listTasks().filter((task) => isRunning(task) && !isHere(task)).length : 0;
    if (elsewhere > 0)
      warn(
        `${count(elsewhere, 'task is', 'tasks are')} still running in other projects. --all-projects stops those too.`,
      );
    return results.flatMap((result) =>
      result ? { ...viewOf(result.task), wasRunning: result.wasRunning, survivors: result.survivors } : [],
    );
  },
  show(results, style) {
    const lines = results.map((result) => {
      if (result.survivors.length > 0)
        return style.red(`${result.id}: these processes survive: ${result.survivors.join(', ')}`);
      return `${describe(result)}${result.wasRunning ? '' : ' (it had already ended)'}`;
    });
    return lines.join('\n') || 'No task is running here.';
  },
  exitCode: (results) => (results.some(({ survivors }) => survivors.length > 0) ? 1 : 0),
});

export const run = defineCommand({
  usage: 'run',
  summary: 'Run a command under a keeper, and print its id',
  examples: [['$0 tasks run -- npm run dev', 'It goes on after this terminal closes']],
  options: (parser) =>
    parser
      .option('description', { type: 'string', requiresArg: true, default: '', describe: 'What it is for' })
      .strict(false)
      .strictOptions(),
  async run(args, { cwd, settings }) {
    const words = [...args._.slice(2), ...((args['--'] as unknown[] | undefined) ?? [])].map(String);
    if (!words.join('').trim())
      throw usageError('There is no command to run.', 'For example: claude-safe tasks run -- npm run dev');
    const { runTask } = await import('../../../tasks/start.ts');
    const maxLogBytes = (await settings()).taskLogMaxMegabytes * 1e6;
    return viewOf(await runTask(words, { description: args.description, cwd, maxLogBytes }));
  },
  show: ({ id }) => id,
});

export const rm = defineCommand({
  usage: 'rm [ids..]',
  summary: 'Remove ended tasks and their logs',
  examples: [['$0 tasks rm --all', 'Every ended task of this project']],
  options: (parser) =>
    parser.positional('ids', ids).option('all', { type: 'boolean', describe: "This project's ended tasks" }),
  async run(args, { cwd }) {
    const tasks = choose(args, cwd, ({ status }) => status !== 'running');
    const running = tasks.find(({ status }) => status === 'running');
    if (running)
      throw new SafeError('TASK_RUNNING', `Task ${running.id} is still running.`, {
        hint: `Stop it first: claude-safe tasks stop ${running.id}`,
      });
    for (const task of tasks) await removeTask(task);
    return tasks.map(viewOf);
  },
  show: (tasks) => tasks.map(({ id }) => `${id}: removed`).join('\n') || 'No task has ended here.',
});

function choose(
  { ids: named = [], all = false }: { ids?: string[]; all?: boolean },
  cwd: string,
  isAmongAll: (task: Task) => boolean,
): Task[] {
  if (all === named.length > 0)
    throw usageError('Name some tasks, or give --all.', '"claude-safe tasks list" shows the ids.');
  return all ? listTasks(warn).filter(inProject(cwd)).filter(isAmongAll) : named.map((id) => requireTask(id, cwd));
}
