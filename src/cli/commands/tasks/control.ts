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

const ids = { type: 'string', array: true, describe: 'Ids, as "tasks list" shows them' } as const;
const describe = (task: TaskView): string => `${task.id}: ${describeStatus(task)}`;

export const wait = defineCommand({
  usage: 'wait <id>',
  summary: 'Wait for a background command to end, and exit with its code',
  examples: [['$0 tasks wait b1zlcp11f && npm run deploy', 'Deploy once it has succeeded']],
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
  summary: 'Stop background commands, and all that they started',
  examples: [['$0 tasks stop --all', 'Stop all that run in this project']],
  options: (parser) =>
    parser
      .positional('ids', ids)
      .option('all', { type: 'boolean', describe: 'All that run in this project' })
      .option('all-projects', { type: 'boolean', describe: 'All that run in any project' }),
  async run(args, { cwd }) {
    const { stopTask } = await import('../../../tasks/stop.ts');
    const isRunning = ({ status }: Task): boolean => status === 'running';
    if (args.allProjects && args.ids?.length)
      throw usageError('--all-projects cannot be used with ids.', 'Give one or the other.');
    const tasks = args.allProjects ? listTasks(warn).filter(isRunning) : choose(args, cwd, isRunning);
    const results = await Promise.all(tasks.map(({ key }) => stopTask(key)));
    const isHere = inProject(cwd);
    const elsewhere = args.all ? listTasks().filter((task) => isRunning(task) && !isHere(task)).length : 0;
    if (elsewhere > 0)
      warn(
        `${count(elsewhere, 'command is', 'commands are')} still running in other projects. --all-projects stops those too.`,
      );
    return results.flatMap((result) =>
      result ? { ...viewOf(result.task), wasRunning: result.wasRunning, survivors: result.survivors } : [],
    );
  },
  show(results, style) {
    const lines = results.map((result) => {
      if (result.survivors.length > 0)
        return style.red(`${result.id}: these processes could not be stopped: ${result.survivors.join(', ')}`);
      return `${describe(result)}${result.wasRunning ? '' : ' (it had already ended)'}`;
    });
    return lines.join('\n') || 'No background command is running in this project.';
  },
  exitCode: (results) => (results.some(({ survivors }) => survivors.length > 0) ? 1 : 0),
});

export const run = defineCommand({
  usage: 'run',
  summary: 'Start a background command that outlives this terminal, and print its id',
  examples: [['$0 tasks run -- npm run dev', 'Start a development server']],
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
  summary: 'Remove ended commands from the list, with their output',
  examples: [['$0 tasks rm --all', 'Remove all that have ended in this project']],
  options: (parser) =>
    parser.positional('ids', ids).option('all', { type: 'boolean', describe: 'All that have ended in this project' }),
  async run(args, { cwd }) {
    const tasks = choose(args, cwd, ({ status }) => status !== 'running');
    const running = tasks.find(({ status }) => status === 'running');
    if (running)
      throw new SafeError('TASK_RUNNING', `Command ${running.id} is still running.`, {
        hint: `Stop it first: claude-safe tasks stop ${running.id}`,
      });
    for (const task of tasks) await removeTask(task);
    return tasks.map(viewOf);
  },
  show: (tasks) => tasks.map(({ id }) => `${id}: removed`).join('\n') || 'This project has no ended command to remove.',
});

function choose(
  { ids: named = [], all = false }: { ids?: string[]; all?: boolean },
  cwd: string,
  isAmongAll: (task: Task) => boolean,
): Task[] {
  if (all === named.length > 0)
    throw usageError('Give either the ids of some commands, or --all.', '"claude-safe tasks list" shows the ids.');
  return all ? listTasks(warn).filter(inProject(cwd)).filter(isAmongAll) : named.map((id) => requireTask(id, cwd));
}
