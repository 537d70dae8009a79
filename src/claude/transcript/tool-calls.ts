import * as z from 'zod/mini';
import { maybe } from '../../system/schema.ts';

export type Edit = { before: string; after: string };

/** How a tool's call reads to a person. `edits` is set for one that changes a file, and `command` for a shell's. */
export type CallView = { subject: string; edits?: Edit[]; command?: string };

const text = maybe(z.string());
const change = z.object({ old_string: z.string(), new_string: z.string() });
const inputSchema = z.object({
  command: text,
  description: text,
  file_path: text,
  pattern: text,
  url: text,
  query: text,
  content: text,
  edits: maybe(z.array(change)),
});

export function viewOfCall(tool: string, input: unknown): CallView {
  const given = inputSchema.safeParse(input).data ?? {};
  const subject =
    given.command ?? given.file_path ?? given.description ?? given.pattern ?? given.url ?? given.query ?? '';
  if (tool === 'Bash') return { subject, command: given.command };
  if (tool === 'Write' && given.content !== undefined)
    return { subject, edits: [{ before: '', after: given.content }] };
  const changes = tool === 'Edit' ? change.safeParse(input).data : tool === 'MultiEdit' ? given.edits : undefined;
  return {
    subject,
    edits: changes && [changes].flat().map((each) => ({ before: each.old_string, after: each.new_string })),
  };
}

/** From the result of a foreground command that failed. Undefined if it never ran. */
export function exitCodeIn(result: string): number | undefined {
  const digits = /^(?:Error: )?Exit code (\d+)/.exec(result)?.[1];
  return digits === undefined ? undefined : Number(digits);
}
