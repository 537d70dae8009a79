import { blamesConversation, isTooLong } from '../claude/transcript/api-errors.ts';
import type { Events } from '../feature/events.ts';
import type { Run } from '../feature/run.ts';
import { oneLine, shorten } from '../system/text/plain.ts';

const NO_SUMMARY =
  'The earlier conversation could not be summarised, and is no longer in the context. The claude-safe brief says where the work stands, and the recall tool searches all of it.';

/**
 * When a summary is refused because of the conversation itself, every later request would fail too. This tells the
 * module what to try instead: the text alone, and then, if the context is full, no summary at all.
 */
export function rescueCompactions({ events, live, messages, settings }: Run): void {
  /** The snapshot that was taken for the compaction under way. */
  let saved: Events['snapshot'] | undefined;
  let rescuedAt: number | undefined;
  let firstError = '';

  async function report(outcome: string): Promise<void> {
    rescuedAt = Date.now();
    const text = `The summary was refused (${firstError}), so ${outcome}.`;
    const wayBack = ` To go back, exit and run: claude-safe restore ${saved?.session.id} --snapshot ${saved?.snapshot?.id}`;
    messages.tell(text + wayBack, { alsoAtExit: true });
    await events.emit('happened', { kind: 'rescue', detail: text });
  }

  events.on('the rescue of a compaction', {
    compacting() {
      saved = undefined;
    },
    snapshot(taken) {
      saved = taken;
    },
    summaryRescued: () => report('it was made from the text alone, without images or long results'),
    async summaryRefused({ tried, error, isInvalidRequest, isContextFull, reply }) {
      if (tried === 'whole') firstError = shorten(oneLine(error), 200);
      const isRepeat = rescuedAt !== undefined && (live.state.repliedAt ?? 0) < rescuedAt;
      // Either way out drops something, which is safe only once a snapshot has it.
      if (!settings.compactionRescue || isRepeat || !isInvalidRequest || !saved?.snapshot) return;
      // This try drops nothing unless it succeeds, and its success is the proof that the content was at fault.
      if (tried === 'whole') return void Object.assign(reply, { next: 'text' });
      if (!isTooLong(error) && !(isContextFull && blamesConversation(error))) return;
      await report('the session goes on from the brief');
      Object.assign(reply, { next: 'brief', summary: NO_SUMMARY });
    },
  });
}
