import { parseTaskNotices } from '../../claude/transcript/task-notices.ts';
import type { LiveEvents } from '../../feature/live-events.ts';
import { OBSERVING, type Sources } from '../sources.ts';

/** Without the module we cannot change a wrong notice before the agent reads it, so a correction follows it. */
export function correctAfterwards({ run: { events }, outbox }: Sources): void {
  events.on(OBSERVING, {
    async step({ step, isNew }) {
      const texts = isNew ? step.entries.flatMap((entry) => (entry.kind === 'task-notice' ? entry.text : [])) : [];
      for (const notice of texts.flatMap(parseTaskNotices)) {
        const reply: LiveEvents['commandNotice']['reply'] = {};
        await events.emit('commandNotice', { notice, isQueued: false, reply });
        if (reply.correction)
          outbox.tell(`Claude Code's notice about command ${notice.taskId} was wrong. ${reply.correction.summary}`);
      }
    },
  });
}
