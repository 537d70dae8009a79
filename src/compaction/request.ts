import * as z from 'zod/mini';

const PRESERVE_LIMIT = 8000;

/** A request to compact, as the tool and the command send it to the supervisor. */
export const compactInput = z.strictObject({
  preserve: z.optional(z.string().check(z.maxLength(PRESERVE_LIMIT), z.describe('What the summary must keep'))),
  resume: z.optional(z.boolean().check(z.describe('Start the next turn afterwards. Default true'))),
  clear: z.optional(z.boolean().check(z.describe('Drop the conversation with no summary'))),
});

export type CompactInput = z.infer<typeof compactInput>;
