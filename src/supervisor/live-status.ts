import * as z from 'zod/mini';

/** What a supervisor tells `claude-safe status`. */
export const liveStatusSchema = z.object({
  hooksOffBy: z.optional(z.string()),
  heard: z.record(z.string(), z.number()),
  lastHeardAt: z.optional(z.string()),
  hasModule: z.boolean(),
});

export type LiveStatus = z.infer<typeof liveStatusSchema>;
