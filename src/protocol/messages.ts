// Every message on a supervisor's socket. Each is an HTTP POST to /NAME?v=VERSION, which `curl` can send. The plugin's
// `send` script and its module are clients too.

import * as z from 'zod/mini';
import { SafeError } from '../system/errors.ts';
import { parseJson } from '../system/fs/json-file.ts';

/** Raised only for a change that an older supervisor would misread. A new message or field needs none. */
export const PROTOCOL_VERSION = 1;

const PRESERVE_LIMIT = 8000;

export const compactInput = z.strictObject({
  preserve: z.optional(z.string().check(z.maxLength(PRESERVE_LIMIT), z.describe('What the summary must keep'))),
  resume: z.optional(z.boolean().check(z.describe('Start the next turn afterwards. Default true'))),
  clear: z.optional(z.boolean().check(z.describe('Drop the conversation with no summary'))),
});

const activityState = z.enum(['working', 'idle', 'needs-you', 'stalled']);

const liveStatus = z.object({
  hooksOffBy: z.optional(z.string()),
  heard: z.record(z.string(), z.number()),
  lastHeardAt: z.optional(z.string()),
  hasModule: z.boolean(),
  activity: z.optional(activityState),
  /** It goes on with no terminal attached. */
  isUnseen: z.optional(z.boolean()),
  /** What is not protected at this moment, and why. */
  faults: z.optional(z.record(z.string(), z.string())),
});

const moduleOrder = z.object({
  id: z.int(),
  action: z.enum(['compact', 'clear', 'submit', 'notice']),
  text: z.optional(z.string()),
});
const moduleTurn = z.object({
  isRunning: z.boolean(),
  at: z.optional(z.number()),
  /** Claude Code's word for why it ended, such as "aborted". */
  reason: z.optional(z.string()),
});
const moduleOutcome = z.object({ id: z.int(), isBusy: z.optional(z.boolean()), error: z.optional(z.string()) });

/** A body that travels as it is. Every other is JSON. */
export const TEXT = z.string();
const NOTHING = z.object({});
/** It travels as an empty object. */
const NO_REPLY = z.unknown();

export const MESSAGES = {
  /** A hook's payload, and what the hook is to print. `pid` names the Claude Code that ran it. */
  hook: { request: TEXT, reply: TEXT },
  /** The shell prefix `pid` sends its script, and gets the arguments for a task proxy, or nothing. */
  claim: { request: TEXT, reply: TEXT },
  /** The reply says what will happen. */
  compact: { request: compactInput, reply: TEXT },
  status: { request: NOTHING, reply: liveStatus },
  /** The MCP server has given Claude Code its list of tools. */
  'tools/listed': { request: NOTHING, reply: NO_REPLY },
  quit: { request: NOTHING, reply: NO_REPLY },
  /** The reply says whether the module runs in the process that this supervisor protects. */
  'module/hello': { request: z.object({ sessionId: z.string() }), reply: z.boolean() },
  /** What depends on the run's settings. The module asks for it, because many runs may share one copy of the plugin. */
  'module/set-up': {
    request: NOTHING,
    reply: z.object({ prefix: z.optional(z.string()), retryWaitMs: z.optional(z.string()), relaysStart: z.boolean() }),
  },
  /** A tool call or a start, in the form of the hook that it stands for. */
  'module/event': { request: TEXT, reply: z.object({ context: z.optional(z.string()) }) },
  /** Claude Code's notice about tasks, and the text to store in its place. One that `isQueued` comes again on delivery. */
  'module/notice': {
    request: z.object({ text: z.string(), isQueued: z.optional(z.boolean()) }),
    reply: z.object({ text: z.string() }),
  },
  /** A TaskStop has failed. The reply has a message if the task was one that only we know. */
  'module/stop': { request: z.object({ id: z.string() }), reply: z.object({ message: z.optional(z.string()) }) },
  /** A turn of the main conversation has begun or ended. Claude Code does not wait for this, so it carries its time. */
  'module/turn': { request: moduleTurn, reply: NO_REPLY },
  /** The model as the user has chosen it. */
  'module/model': { request: z.object({ model: z.string() }), reply: NO_REPLY },
  /** What the session has cost so far, and the command that is about to run. The reply says whether to go on with these. */
  'module/progress': {
    request: z.object({
      usd: z.optional(z.number()),
      command: z.optional(z.object({ id: z.string(), text: z.string() })),
    }),
    reply: z.object({ isWanted: z.boolean() }),
  },
  /** How a try at a summary went, unless the first succeeded. The reply says what to try next, if anything. */
  'module/summary': {
    request: z.object({ tried: z.enum(['whole', 'text']), error: z.optional(z.string()), isFull: z.boolean() }),
    reply: z.object({ next: z.optional(z.enum(['text', 'brief'])), summary: z.optional(z.string()) }),
  },
  /** Held open until there is an order. */
  'module/order': { request: NOTHING, reply: z.object({ order: z.optional(moduleOrder) }) },
  'module/outcome': { request: moduleOutcome, reply: NO_REPLY },
};

export type MessageName = keyof typeof MESSAGES;
export type RequestOf<Name extends MessageName> = z.infer<(typeof MESSAGES)[Name]['request']>;
export type ReplyTo<Name extends MessageName> = z.infer<(typeof MESSAGES)[Name]['reply']>;
export type CompactInput = RequestOf<'compact'>;
export type ActivityState = z.infer<typeof activityState>;
export type LiveStatus = ReplyTo<'status'>;
export type ModuleOrder = z.infer<typeof moduleOrder>;

export function encodeBody(schema: z.ZodMiniType, value: unknown): string {
  return schema === TEXT ? String(value) : JSON.stringify(value ?? {});
}

export function decodeBody(schema: z.ZodMiniType, body: string): unknown {
  const parsed = schema.safeParse(schema === TEXT ? body : parseJson(body));
  if (!parsed.success) throw new SafeError('BAD_MESSAGE', 'The message is malformed.');
  return parsed.data;
}
