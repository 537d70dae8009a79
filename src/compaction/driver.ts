import { OWN_PROMPT_MARK } from '../claude/transcript/entries.ts';
import type { Order } from './cycle.ts';

/** A way to make Claude Code act. `busy` means that nothing was done and that it may be tried again. Throws on failure. */
export type Driver = { attempt(order: Order, signal: AbortSignal): Promise<'done' | 'busy'> };

/** Fixed text, so nothing that an agent wrote is ever typed. The details travel as hook context. */
export function resumePrompt(afterFailure: boolean): string {
  return `${OWN_PROMPT_MARK} ${afterFailure ? 'The compaction failed. Carry on with the task without it.' : 'Carry on with the task, from the brief.'}`;
}
