import { hasCode } from '../system/errors.ts';
import type { LiveStatus, MessageName, ReplyTo, RequestOf } from './messages.ts';
import { decodeBody, encodeBody, MESSAGES, PROTOCOL_VERSION } from './messages.ts';
import { postTo } from './transport.ts';

/** Asks a run's supervisor. Throws `NO_SUPERVISOR` if it does not answer, and `REFUSED` with its reason. */
export async function ask<Name extends MessageName>(
  runDir: string,
  name: Name,
  request: RequestOf<Name>,
  timeoutMs?: number,
): Promise<ReplyTo<Name>> {
  const { request: sent, reply } = MESSAGES[name];
  const body = await postTo(runDir, `/${name}?v=${PROTOCOL_VERSION}`, encodeBody(sent, request), timeoutMs);
  return decodeBody(reply, body) as ReplyTo<Name>;
}

const STATUS_MS = 3000;

/** Undefined if the run's supervisor is suspended or dead. */
export async function statusOf({ dir }: { dir: string }): Promise<LiveStatus | undefined> {
  try {
    return await ask(dir, 'status', {}, STATUS_MS);
  } catch (error) {
    if (hasCode(error, 'NO_SUPERVISOR')) return undefined;
    throw error;
  }
}
