import type { MessageName, PROTOCOL_VERSION, ReplyTo, RequestOf } from '../protocol/messages.ts';
import type { Host } from './host.ts';

/** The module can import only types from the protocol, so the compiler checks this copy. */
const VERSION: typeof PROTOCOL_VERSION = 1;
const TIMEOUT_MS = 8000;
/** The supervisor needs ids, paths and whole commands, not a file's content. */
export const LONGEST_TEXT = 20_000;

type ModuleMessage = Extract<MessageName, `module/${string}`>;

/** A tool call travels as the JSON of the hook that it stands for. */
type Request<Name extends ModuleMessage> = Name extends 'module/event' ? object : RequestOf<Name>;

/** Sends a message to the supervisor. Undefined if that failed, which must never hold Claude Code up. */
export async function post<Name extends ModuleMessage>(
  $: Host,
  name: Name,
  message: Request<Name>,
  timeoutMs: number = TIMEOUT_MS,
): Promise<ReplyTo<Name> | undefined> {
  try {
    const socketPath = `${await $.env.get('CLAUDE_SAFE_RUN_DIR')}/socket`;
    const body = JSON.stringify(message, (key, value) =>
      typeof value === 'string' && key !== 'command' ? value.slice(0, LONGEST_TEXT) : value,
    );
    const response = await $.http.fetch(`http://localhost/${name}?v=${VERSION}`, {
      method: 'POST',
      body,
      socketPath,
      timeoutMs,
    });
    return response.ok ? JSON.parse(response.text) : undefined;
  } catch {
    return undefined;
  }
}
