import * as z from 'zod/mini';
import english from 'zod/v4/locales/en.js';
import type { SessionFolder } from '../store/session-folder.ts';
import { SafeError } from '../system/errors.ts';

export type ToolContext = {
  runDir: string;
  cwd: string;
  markers: string[];
  /** The session of this moment; it changes with a clear. */
  folder: SessionFolder;
  signal: AbortSignal;
};

export type Tool = {
  name: string;
  description: string;
  schema: z.ZodMiniType;
  call(input: unknown, context: ToolContext): Promise<string>;
};

/** No tool asks permission, so none may run a command or write to a path that the agent chooses. */
export function defineTool<Input>(
  name: string,
  description: string,
  schema: z.ZodMiniType<Input>,
  run: (input: Input, context: ToolContext) => Promise<string>,
): Tool {
  return { name, description, schema, call: (input, context) => run(parseInput(schema, input), context) };
}

export function parseInput<Input>(schema: z.ZodMiniType<Input>, input: unknown): Input {
  z.config(english());
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map(({ path, message }) =>
    path.length > 0 ? `${path.join('.')}: ${message}` : message,
  );
  throw new SafeError('BAD_INPUT', `The input is not valid. ${faults.join('; ')}.`);
}
