import type { TranscriptRecord } from './records.ts';

/** The error that ended a turn. `isPassing` if waiting can cure it; `resetsAt` is when a usage limit lifts. */
export type ApiError = { kind: 'api-error'; text: string; isPassing: boolean; resetsAt: number | undefined };

const KINDS_THAT_PASS = ['server_error', 'rate_limit', 'overloaded'];
/** For old versions, which call most errors unknown. */
const WORDS_THAT_PASS =
  /^API Error: (5\d\d|429|408)\b|overloaded|timed out|connection error|unable to connect|ECONN|fetch failed/i;

export function readApiError(
  text: string,
  { error = 'unknown', quotaLimits }: Pick<TranscriptRecord, 'error' | 'quotaLimits'>,
): ApiError {
  const isPassing =
    error === 'unknown'
      ? WORDS_THAT_PASS.test(text) && !/^API Error: 4(?!29|08)/.test(text)
      : KINDS_THAT_PASS.includes(error);
  return { kind: 'api-error', text, isPassing, resetsAt: quotaLimits?.resetsAt && quotaLimits.resetsAt * 1000 };
}

export function isTooLong(error: string): boolean {
  return /(prompt|input|conversation) (is )?too long|context (limit|length|window)|request (is )?too large/i.test(
    error,
  );
}

/**
 * Whether the error says that the conversation itself is why the request was refused. A spending limit, a gateway's
 * budget and a disabled organisation arrive as the same kind of error, and no smaller request would cure those.
 */
export function blamesConversation(error: string): boolean {
  return (
    isTooLong(error) || /\b(image|PDF)s?\b.*\b(too large|exceeds?|not valid|protected)|\bmessages\.\d+/i.test(error)
  );
}
