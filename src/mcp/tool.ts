import type { ToolAnnotations } from '@modelcontextprotocol/sdk/types.js';
import type * as z from 'zod/mini';
import type { RunSession } from '../store/run-session.ts';
import type { SessionFolder } from '../store/session-folder.ts';

export type ToolContext = RunSession & {
  runDir: string;
  /** The session of this moment; it changes with a clear. */
  folder: SessionFolder;
  /** Whoever started Claude Code has limited the agent, so the tools must not read or touch any other session. */
  isConfined: boolean;
  callId: string | undefined;
  signal: AbortSignal;
};

export type Tool = {
  name: string;
  description: string;
  schema: z.ZodMiniType;
  annotations: ToolAnnotations;
  call(input: unknown, context: ToolContext): Promise<string>;
};

/** Plan mode asks the user before any tool that does not say that it only reads. */
const EFFECTS = {
  reads: { readOnlyHint: true, openWorldHint: false },
  adds: { readOnlyHint: false, destructiveHint: false, openWorldHint: false },
  ends: { readOnlyHint: false, destructiveHint: true, openWorldHint: false },
};

/** No tool asks permission, so none may run a command or write to a path that the agent chooses. */
export function defineTool<Input>(
  name: string,
  effect: keyof typeof EFFECTS,
  description: string,
  schema: z.ZodMiniType<Input>,
  run: (input: Input, context: ToolContext) => Promise<string>,
): Tool {
  // The SDK has checked the input against the schema.
  return {
    name,
    description,
    schema,
    annotations: EFFECTS[effect],
    call: (input, context) => run(input as Input, context),
  };
}
