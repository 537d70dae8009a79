// The messages between a run that outlives its terminal and a terminal that shows it: JSON, one to a line. Bytes travel
// as Latin-1 text.

import { constants } from 'node:os';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import * as z from 'zod/mini';
import { parseJson } from '../system/fs/json-file.ts';

const size = z.object({ columns: z.int().check(z.positive()), rows: z.int().check(z.positive()) });
const signal = z.enum(Object.keys(constants.signals) as NodeJS.Signals[]);

export const fromView = z.union([
  z.object({ kind: z.literal('hello'), version: z.int(), size, sshAgent: z.optional(z.string()) }),
  z.object({ kind: z.literal('keys'), bytes: z.string() }),
  z.object({ kind: z.literal('resize'), size }),
  z.object({ kind: z.literal('signal'), signal }),
  /** After `suspend`, the user has typed `fg`. */
  z.object({ kind: z.literal('resumed') }),
]);

export const toView = z.union([
  z.object({ kind: z.literal('output'), bytes: z.string() }),
  z.object({ kind: z.literal('suspend') }),
  /** The view is to print `lines` and end so: the run is over, or another terminal has taken it. */
  z.object({
    kind: z.literal('end'),
    exit: z.union([z.object({ code: z.int() }), z.object({ signal })]),
    lines: z.array(z.string()),
  }),
]);

export type FromView = z.infer<typeof fromView>;
export type ToView = z.infer<typeof toView>;

/** Returns the function that sends. A message that this release does not know is passed over. */
export function openLink<In, Out>(
  socket: Duplex,
  schema: z.ZodMiniType<In>,
  onMessage: (message: In) => void,
): (message: Out) => boolean {
  socket.on('error', () => socket.destroy()).on('end', () => socket.destroy());
  createInterface({ input: socket })
    .on('error', () => socket.destroy())
    .on('line', (line) => {
      const message = schema.safeParse(parseJson(line)).data;
      if (message) onMessage(message);
    });
  return (message) => socket.writable && socket.write(`${JSON.stringify(message)}\n`);
}
