import { connect, isProtected } from './connection.ts';
import type { Appended, Host } from './host.ts';
import { LONGEST_TEXT, post } from './post.ts';

/** Claude Code knows nothing of what a kept command did after a restart or a move, so its notice about it is wrong. */
export async function correctNotices($: Host, event: Appended): Promise<Appended> {
  const { content } = event.message;
  if (!Array.isArray(content) || !content.some(isNotice)) return event;
  await connect($);
  const isQueued = event.door === 'queue';
  const corrected = [];
  for (const block of content) {
    const correction =
      isProtected && isNotice(block) && (await post($, 'module/notice', { text: block.text ?? '', isQueued }));
    corrected.push({ ...block, ...correction });
  }
  return { ...event, message: { ...event.message, content: corrected } };
}

function isNotice({ text = '' }: { text?: string }): boolean {
  return text.includes('<task-notification>') && text.length < LONGEST_TEXT;
}
