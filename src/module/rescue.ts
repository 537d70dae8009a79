import { measureContext } from './calls.ts';
import type { Host, Message } from './host.ts';
import { LONGEST_TEXT, post } from './post.ts';

/** How much of a call or a result the second try keeps. */
const SHORT_TEXT = 1000;

type Compacted = { messages: Message[] };

/** Asks for the summary. When that fails, the supervisor says whether to try the text alone, or to do without one. */
export async function compactOrRescue(
  $: Host,
  whole: Message[],
  summarise: (instead?: Message[]) => Promise<Compacted>,
  signal: AbortSignal,
): Promise<Compacted> {
  for (let textOnly: Message[] | undefined; ; ) {
    const tried = textOnly ? 'text' : 'whole';
    try {
      const compacted = await summarise(textOnly);
      if (textOnly) await post($, 'module/summary', { tried, isFull: false });
      return compacted;
    } catch (error) {
      // Whatever we returned after Esc would replace the history.
      if (signal.aborted) throw error;
      const { tokens, compactsAt } = await measureContext($);
      const cause = String((error as Error | undefined)?.message ?? error);
      const advice = await post($, 'module/summary', { tried, error: cause, isFull: tokens >= compactsAt });
      if (signal.aborted) throw error;
      if (advice?.next === 'brief') return { messages: [{ role: 'user', text: advice.summary ?? '', toolUses: [] }] };
      if (advice?.next !== 'text' || textOnly) throw error;
      textOnly = whole.map(textAlone).filter(({ text }) => text);
    }
  }
}

/** A message with no image, and with its calls and results as short text. */
function textAlone({ role, text, toolUses, toolResults = [] }: Message): Message {
  const calls = toolUses.map(({ tool, input }) => cut(`[${tool} ${JSON.stringify(input)}]`, SHORT_TEXT));
  const results = toolResults.map((result) => cut(`[Result: ${result.text}]`, SHORT_TEXT));
  return { role, text: [cut(text, LONGEST_TEXT), ...calls, ...results].filter(Boolean).join('\n'), toolUses: [] };
}

function cut(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit / 2)} […] ${text.slice(-limit / 2)}`.toWellFormed();
}
