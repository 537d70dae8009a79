import type { TranscriptRecord } from './records.ts';

/** The error that ended a turn. `isPassing` if waiting can cure it; `resetsAt` is when a usage limit lifts. */
export type ApiError = { kind: 'api-error'; text: string; isPassing: boolean; resetsAt: number | undefined };

const KINDS_THAT_PASS = ['server_error', 'rate_limit', 'overloaded'];
/** For old versions, which call most errors unknown. */
const WORDS_THAT_PASS =
  /^API Error: (5\d\d|429|408)\b|overloaded|timed out|connection error|unable to connect|ECONN|fetch failed/i;

export function readApiError(text: string, { error = 'unknown', quotaLimits }: TranscriptRecord): ApiError {
  const isPassing =
    error === 'unknown'
      ? WORDS_THAT_PASS.test(text) && !/^API Error: 4(?!29|08)/.test(text)
      : KINDS_THAT_PASS.includes(error);
  return { kind: 'api-error', text, isPassing, resetsAt: quotaLimits?.resetsAt && quotaLimits.resetsAt * 1000 };
}

export function isTooLong(error: string): boolean {
  return /too long|context limit/i.test(error);
}
