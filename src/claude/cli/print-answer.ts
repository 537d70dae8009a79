import type { Invocation } from './arguments.ts';

/** What -p would have printed for this turn, as far as a hook tells it: there are no costs and no token counts. */
export function formatAnswer(
  { outputFormat, isVerbose }: Invocation,
  sessionId: string,
  { lastMessage, error }: { lastMessage?: string; error?: string },
): string {
  const result = lastMessage ?? error ?? '';
  if (outputFormat === 'text') return `${result}\n`;
  const record = { type: 'result', subtype: 'success', is_error: error !== undefined, result, session_id: sessionId };
  return `${JSON.stringify(outputFormat === 'json' && isVerbose ? [record] : record)}\n`;
}
