import type { TurnEnd } from '../claude/hooks/events.ts';
import { isTooLong } from '../claude/transcript/api-errors.ts';
import type { Events } from '../feature/events.ts';
import type { Run } from '../feature/run.ts';
import { oneLine, shorten } from '../system/text/plain.ts';
import { waitUntil } from '../system/time.ts';

/** The hook that says what kind of error it was can come just after the module has met it. */
const VERDICT_MS = 2000;

const NO_SUMMARY =
  'The earlier conversation could not be summarised, and is no longer in the context. The claude-safe brief says where the work stands, and the recall tool searches all of it.';

/**
 * When a summary is refused as invalid, every later request would fail too. This tells the module what to try instead:
 * the text alone, and then, if the context is full, no summary at all.
 */
export function rescueCompactions({ events, answers, messages, settings }: Run): void {
  /** How the latest try was refused, once a hook has said. The module learns only that it failed. */
  let refusal: TurnEnd | undefined;
  let before: Events['snapshot'] | undefined;
  let rescuedAt: string | undefined;
  let firstError = '';

  async function report(outcome: string): Promise<void> {
    rescuedAt = new Date().toISOString();
    const text = `The summary was refused (${firstError}), so ${outcome}.`;
    const wayBack = before?.snapshot
      ? ` To go back, exit and run: claude-safe restore ${before.session.id} --snapshot ${before.snapshot.id}`
      : '';
    messages.tell(text + wayBack, { alsoAtExit: true });
    await events.emit('happened', { kind: 'rescue', detail: text });
  }

  answers['module/summary'] = async ({ tried, error, isFull }) => {
    if (error === undefined)
      return report('it was made from the text alone, without images or long results').then(() => ({}));
    await waitUntil(() => refusal !== undefined, VERDICT_MS);
    const cause = refusal?.error ?? error;
    if (tried === 'whole') firstError = shorten(oneLine(cause), 200);
    const mayRescue = settings.compactionRescue && !rescuedAt && refusal?.isInvalidRequest;
    refusal = undefined;
    if (mayRescue && tried === 'whole') return { next: 'text' };
    // Dropping the history is only safe once a snapshot has it.
    if (mayRescue && (isFull || isTooLong(cause)) && before?.snapshot)
      return report('the session goes on from the brief').then(() => ({ next: 'brief', summary: NO_SUMMARY }));
    await events.emit('compactionFailed', { error: cause });
    return {};
  };

  events.on('the rescue of a compaction', {
    snapshot(taken) {
      before = taken;
    },
    hook({ event }) {
      if (event.kind === 'pre-compact') refusal = undefined;
      if (event.kind === 'turn-end' && event.error) refusal = event;
    },
    step({ step: { at = '', entries } }) {
      const isProgress = entries.some(({ kind }) => kind === 'reply' || kind === 'tool-call');
      if (rescuedAt && at > rescuedAt && isProgress) rescuedAt = undefined;
    },
  });
}
