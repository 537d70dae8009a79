import * as z from 'zod/mini';

/** A field of another shape than expected counts as absent: what other programs write changes from week to week. */
export const maybe = <T extends z.ZodMiniType>(schema: T) => z.catch(z.optional(schema), undefined);
