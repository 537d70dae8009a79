import * as z from 'zod/mini';
import { isObject } from '../../system/fs/json-file.ts';
import { maybe, shape } from '../../system/schema.ts';
import { describeFields } from '../../system/text/fields.ts';
import { pathWithin } from '../../system/text/short-path.ts';
import { type Todo, todosIn } from './tool-facts.ts';

export type Edit = { before: string; after: string };

/** Part of a patch. Each line starts with +, - or a space. */
export type Hunk = { oldStart: number; newStart: number; lines: string[] };

/** How a tool's call reads to a person. Together, the fields hold all of its input. */
export type CallView = {
  /** What it is about, for a heading. */
  subject: string;
  /** Set if the subject is a file. */
  path?: string;
  command?: string;
  edits?: Edit[];
  /** Markdown that the agent wrote, such as a plan or a subagent's prompt. */
  prose?: string;
  todos?: Todo[];
  /** The rest of the input, as `name: value` lines. */
  details: string;
};

/** The first of these that a call has is its subject. */
const SUBJECTS = [
  'command',
  'file_path',
  'notebook_path',
  'subject',
  'description',
  'pattern',
  'url',
  'query',
  'skill',
  'task',
];
const PROSE: Record<string, string> = { ExitPlanMode: 'plan', exit_plan_mode: 'plan', Agent: 'prompt', Task: 'prompt' };

const change = { old_string: z.string(), new_string: z.string() };
const oneEdit = shape(change);
const manyEdits = shape({ edits: z.array(z.object(change)) });
const patched = shape({
  structuredPatch: z.array(z.object({ oldStart: z.number(), newStart: z.number(), lines: z.array(z.string()) })),
  type: maybe(z.string()),
});

function subjectOfCall(input: unknown): string {
  return (isObject(input) && SUBJECTS.map((name) => input[name]).find((value) => typeof value === 'string')) || '';
}

/** With `cwd`, the folder that a search looks in is given relative to it. */
export function viewOfCall(tool: string, input: unknown, cwd: string | null = null): CallView {
  if (!isObject(input)) return { subject: '', details: describeFields(input) };
  const rest = { ...input };
  const take = (name = ''): string | undefined => {
    const value = rest[name];
    if (typeof value !== 'string') return undefined;
    delete rest[name];
    return value;
  };
  const command = tool === 'Bash' ? take('command') : undefined;
  const path = take('file_path') ?? take('notebook_path');
  const prose = take(PROSE[tool]);
  const written = tool === 'Write' ? take('content') : undefined;
  const changes = tool === 'Edit' ? oneEdit(input) : tool === 'MultiEdit' ? manyEdits(input)?.edits : undefined;
  const todos = todosIn(input);
  if (changes) for (const name of ['old_string', 'new_string', 'edits']) delete rest[name];
  if (todos) delete rest.todos;
  if (cwd && typeof rest.path === 'string') rest.path = pathWithin(rest.path, cwd);
  if (rest.replace_all === false) delete rest.replace_all;
  const edits =
    written === undefined
      ? changes && [changes].flat().map((each) => ({ before: each.old_string, after: each.new_string }))
      : [{ before: '', after: written }];
  const subject = path ?? (subjectOfCall(input) || (todos && describeProgress(todos)) || headingOf(prose));
  return { subject, path, command, edits, prose, todos, details: describeFields(rest) };
}

/** What an edit really changed, as Claude Code recorded it. A new file has no patch. */
export function patchIn(result: unknown): Hunk[] | undefined {
  const found = patched(result);
  return found && (found.structuredPatch.length > 0 || found.type === 'update') ? found.structuredPatch : undefined;
}

/** The result of a Read as its lines of code with their numbers, and what follows them. Undefined for other text. */
export function listingIn(result: string): { firstLine: number; code: string; after: string } | undefined {
  const firstLine = /^ *(\d+)[\t→]/.exec(result)?.[1];
  if (firstLine === undefined) return undefined;
  const end = result.search(/\n(?! *\d+[\t→])/);
  const [listing, after] = end === -1 ? [result, ''] : [result.slice(0, end), result.slice(end).trim()];
  return { firstLine: Number(firstLine), code: listing.replace(/(^|\n) *\d+[\t→]/g, '$1'), after };
}

function describeProgress(todos: Todo[]): string {
  const done = todos.filter(({ status }) => status === 'completed').length;
  const current = todos.find(({ status }) => status === 'in_progress');
  return `${done} of ${todos.length} done${current ? `; now: ${current.text}` : ''}`;
}

function headingOf(markdown = ''): string {
  return /[^#\s].*/.exec(markdown)?.[0] ?? '';
}

/** From the result of a foreground command that failed. Undefined if it never ran. */
export function exitCodeIn(result: string): number | undefined {
  const digits = /^(?:Error: )?Exit code (\d+)/.exec(result)?.[1];
  return digits === undefined ? undefined : Number(digits);
}
