import * as z from 'zod/mini';
import { SafeError } from '../system/errors.ts';
import { isObject } from '../system/fs/json-file.ts';

/** The task, next action, pinned lines and state must fit whole in every brief, beside all that we observed. */
const VERBATIM_LIMIT = 5000;
const CHECKPOINT_LIMIT = 50_000;

const EXAMPLE = 'For example: "Add the expiry check to validateToken() in src/auth.ts, then run npm test".';
const FILLER = new Set(
  `a again along and as at before by carry continue continuing current do doing done everything finish from go going i
   implement implementation implementing in it job just keep later left me more moving my n na next none nothing now off
   on ongoing onto our pick plan planned please proceed progress remaining rest resume same see step steps stuff task
   tasks tbd that the then things this to todo up was we where will with work working`.split(/\s+/),
);

/** Agents and people write some fields in several forms. `normalise` converts each to the form that the schema shows. */
const loosely = <T extends z.ZodMiniType>(normalise: (value: unknown) => unknown, schema: T) =>
  z.pipe(z.transform(normalise), schema);
const described = <T extends z.ZodMiniType>(schema: T, text: string): T => schema.check(z.describe(text));
const asText = (value: unknown): unknown => (Array.isArray(value) ? value.join('\n') : value);
const asStep = (value: unknown): unknown => {
  if (isObject(value)) return [value.current, value.total].filter((part) => part !== undefined).join(' of ') || value;
  return typeof value === 'number' ? String(value) : value;
};
const asObject = (key: string) => (value: unknown) => (typeof value === 'string' ? { [key]: value } : value);

export const checkpointInput = z.strictObject({
  task: z.string(),
  nextAction: described(z.string(), 'One concrete step, naming the file or command'),
  status: z.optional(described(z.string(), 'in progress, blocked or done')),
  step: z.optional(loosely(asStep, described(z.string(), 'e.g. 3 of 7'))),
  completedSteps: z.optional(z.array(z.string())),
  decisions: z.optional(
    z.array(loosely(asObject('decision'), z.strictObject({ decision: z.string(), reason: z.optional(z.string()) }))),
  ),
  files: z.optional(
    z.array(loosely(asObject('path'), z.strictObject({ path: z.string(), purpose: z.optional(z.string()) }))),
  ),
  context: z.optional(loosely(asText, z.string())),
  pinned: z.optional(described(z.array(z.string()), 'Standing obligations. Kept verbatim until replaced')),
  state: z.optional(described(z.record(z.string(), z.unknown()), 'Kept verbatim until replaced')),
});

export type CheckpointInput = z.infer<typeof checkpointInput>;

export function refuseUnusable(input: CheckpointInput): void {
  const refusal = (message: string, hint: string): SafeError =>
    new SafeError('BAD_CHECKPOINT', message, { hint: `${hint} The previous checkpoint stays.` });
  if (!input.task.trim()) throw refusal('The task is empty.', 'Say in a line what is being done.');
  const words = input.nextAction.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  if (words.length === 0 || (words.every((word) => FILLER.has(word)) && !isFinished(input))) {
    throw refusal(`The next action "${input.nextAction.trim()}" is too vague to resume from.`, EXAMPLE);
  }
  const size = JSON.stringify(input).length;
  if (size > CHECKPOINT_LIMIT) {
    throw refusal(
      `The checkpoint is too large: ${size} characters, of ${CHECKPOINT_LIMIT} allowed.`,
      'Put the detail in a file and name that.',
    );
  }
  const verbatim = JSON.stringify([
    input.task,
    input.nextAction,
    input.status,
    input.step,
    input.pinned,
    input.state,
  ]).length;
  if (verbatim > VERBATIM_LIMIT) {
    throw refusal(
      `The task, next action, pinned lines and state are too large: ${verbatim} characters, of ${VERBATIM_LIMIT} allowed.`,
      'Shorten them, or move detail to "context".',
    );
  }
}

export function isFinished({ status = '' }: { status?: string }): boolean {
  return /^(done|completed?|finished)$/i.test(status.trim());
}
