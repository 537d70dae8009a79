import * as z from 'zod/mini';
import { maybe, type Shape, shape } from '../../system/schema.ts';

export type Todo = { id?: string; text: string; status: string };

/** What a tool's call or result means to us. Hooks and the transcript report the same facts. */
export type ToolFact =
  | {
      kind: 'command-call';
      toolUseId: string;
      command: string;
      description: string;
      inBackground: boolean;
      isMonitor?: boolean;
    }
  | { kind: 'command-backgrounded'; toolUseId: string; taskId: string; outputPath: string | undefined }
  | { kind: 'task-call'; toolUseId: string; taskId: string; action: 'stop' | 'output' }
  | { kind: 'job-call'; toolUseId: string; prompt: string }
  /** `until` is when it fires for the last time, where that is known. */
  | { kind: 'job-scheduled'; toolUseId: string; id: string; schedule: string; until: number | undefined }
  | { kind: 'job-deleted'; id: string }
  | { kind: 'task-stopped'; taskId: string }
  | { kind: 'file-changed'; path: string }
  | { kind: 'todos'; todos: Todo[] }
  | { kind: 'todo-changed'; id: string; text?: string; status?: string };

const text = maybe(z.string());

const commandInput = shape({ command: z.string(), description: text, run_in_background: z.optional(z.unknown()) });
const taskInput = shape({ task_id: z.string() });
const jobInput = shape({ prompt: text, stop: maybe(z.boolean()) });
const jobIdInput = shape({ id: z.string() });
/** A session has one wake-up at a time, with no id. */
export const WAKE_UP = 'wake-up';
const todoListInput = shape({ todos: z.array(z.object({ content: z.string(), status: z.string() })) });
const todoUpdateInput = shape({ taskId: z.string(), subject: text, status: text });

export function readToolCall(toolUseId: string, tool: string, input: unknown): ToolFact[] {
  switch (tool) {
    case 'Bash':
      return read(commandInput, input, ({ command, description = '', run_in_background: flag }) => ({
        kind: 'command-call',
        toolUseId,
        command,
        description,
        inBackground: flag === true || flag === 'true',
      }));
    case 'Monitor':
      return read(commandInput, input, ({ command, description = '' }) => ({
        kind: 'command-call',
        toolUseId,
        command,
        description: `Monitor: ${description}`,
        inBackground: false,
        isMonitor: true,
      }));
    case 'TaskStop':
    case 'TaskOutput':
      return read(taskInput, input, ({ task_id: taskId }) => ({
        kind: 'task-call',
        toolUseId,
        taskId,
        action: tool === 'TaskStop' ? 'stop' : 'output',
      }));
    case 'CronCreate':
    case 'ScheduleWakeup':
      return read(jobInput, input, ({ prompt = '', stop }) =>
        stop ? { kind: 'job-deleted', id: WAKE_UP } : { kind: 'job-call', toolUseId, prompt },
      );
    case 'CronDelete':
      return read(jobIdInput, input, ({ id }) => ({ kind: 'job-deleted', id }));
    case 'TodoWrite':
      return read(todosIn, input, (todos) => ({ kind: 'todos', todos }));
    case 'TaskUpdate':
      return read(todoUpdateInput, input, ({ taskId, subject, status }) => ({
        kind: 'todo-changed',
        id: taskId,
        text: subject,
        status,
      }));
    default:
      return [];
  }
}

export function todosIn(input: unknown): Todo[] | undefined {
  return todoListInput(input)?.todos.map(({ content, status }) => ({ text: content, status }));
}

const backgroundedResult = shape({ backgroundTaskId: z.string(), backgroundOutputPath: text });
const monitorResult = shape({ taskId: z.string(), timeoutMs: z.number() });
const jobResult = shape({
  id: z.string(),
  humanSchedule: z.string(),
  recurring: z.boolean(),
  nextFireAt: maybe(z.number()),
});
const wakeUpResult = shape({ scheduledFor: z.number().check(z.positive(), z.lt(8e15)) });
const stoppedResult = shape({ task_id: z.string(), task_type: z.string(), message: z.string() });
const editResult = shape({ filePath: z.string(), structuredPatch: z.array(z.unknown()) });
const notebookResult = shape({ notebook_path: z.string(), edit_mode: z.string() });
/** With a status, it is the answer to a look-up. */
const todoCreatedResult = shape({
  task: z.object({ id: z.string(), subject: z.string(), status: z.optional(z.never()) }),
});

/** A result in the transcript does not name its tool, so its shape decides. */
export function readToolResult(toolUseId: string, result: unknown): ToolFact[] {
  return [
    ...read(backgroundedResult, result, (found) => ({
      kind: 'command-backgrounded',
      toolUseId,
      taskId: found.backgroundTaskId,
      outputPath: found.backgroundOutputPath,
    })),
    ...read(monitorResult, result, ({ taskId }) => ({
      kind: 'command-backgrounded',
      toolUseId,
      taskId,
      outputPath: undefined,
    })),
    ...read(jobResult, result, ({ id, humanSchedule, recurring, nextFireAt }) => ({
      kind: 'job-scheduled',
      toolUseId,
      id,
      schedule: humanSchedule,
      until: recurring ? undefined : nextFireAt,
    })),
    ...read(wakeUpResult, result, ({ scheduledFor }) => ({
      kind: 'job-scheduled',
      toolUseId,
      id: WAKE_UP,
      schedule: `at ${new Date(scheduledFor).toISOString()}`,
      until: scheduledFor,
    })),
    ...read(stoppedResult, result, (found) => ({ kind: 'task-stopped', taskId: found.task_id })),
    ...read(editResult, result, (found) => ({ kind: 'file-changed', path: found.filePath })),
    ...read(notebookResult, result, (found) => ({ kind: 'file-changed', path: found.notebook_path })),
    ...read(todoCreatedResult, result, ({ task }) => ({
      kind: 'todo-changed',
      id: task.id,
      text: task.subject,
      status: 'pending',
    })),
  ];
}

function read<T>(asShape: Shape<T>, value: unknown, toFact: (found: T) => ToolFact): ToolFact[] {
  const found = asShape(value);
  return found ? [toFact(found)] : [];
}
