import * as z from 'zod/mini';
import { maybe } from '../../system/schema.ts';

export type Todo = { id?: string; text: string; status: string };

/** What a tool's call or result means to us. Hooks and the transcript report the same facts. */
export type ToolFact =
  | { kind: 'command-call'; toolUseId: string; command: string; description: string; inBackground: boolean }
  | { kind: 'command-backgrounded'; toolUseId: string; taskId: string; outputPath: string | undefined }
  | { kind: 'task-stopped'; taskId: string }
  | { kind: 'file-changed'; path: string }
  | { kind: 'todos'; todos: Todo[] }
  | { kind: 'todo-changed'; id: string; text?: string; status?: string };

const text = maybe(z.string());

const commandInput = z.object({ command: z.string(), description: text, run_in_background: z.optional(z.unknown()) });
const todoListInput = z.object({ todos: z.array(z.object({ content: z.string(), status: z.string() })) });
const todoUpdateInput = z.object({ taskId: z.string(), subject: text, status: text });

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
    case 'TodoWrite':
      return read(todoListInput, input, ({ todos }) => ({
        kind: 'todos',
        todos: todos.map(({ content, status }) => ({ text: content, status })),
      }));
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

const backgroundedResult = z.object({ backgroundTaskId: z.string(), backgroundOutputPath: text });
const stoppedResult = z.object({ task_id: z.string(), task_type: z.string(), message: z.string() });
const editResult = z.object({ filePath: z.string(), structuredPatch: z.array(z.unknown()) });
const notebookResult = z.object({ notebook_path: z.string(), edit_mode: z.string() });
/** With a status, it is the answer to a look-up. */
const todoCreatedResult = z.object({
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

function read<T>(schema: z.ZodMiniType<T>, value: unknown, toFact: (found: T) => ToolFact): ToolFact[] {
  const parsed = schema.safeParse(value);
  return parsed.success ? [toFact(parsed.data)] : [];
}
