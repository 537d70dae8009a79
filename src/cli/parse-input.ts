import * as z from 'zod/mini';
import english from 'zod/v4/locales/en.js';
import { SafeError } from '../system/errors.ts';

export function parseInput<Input>(schema: z.ZodMiniType<Input>, input: unknown): Input {
  z.config(english());
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map(({ path, message }) =>
    path.length > 0 ? `${path.join('.')}: ${message}` : message,
  );
  throw new SafeError('BAD_INPUT', `The input is not valid. ${faults.join('; ')}.`);
}
