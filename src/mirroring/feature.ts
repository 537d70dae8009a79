import type { Run, Session } from '../feature/run.ts';
import { TRANSCRIPT } from '../transcripts/health.ts';

/** By the end of its second turn a session has certainly written its transcript, if it ever will. */
const TURNS_WITHOUT_TRANSCRIPT = 2;

/** Takes the snapshot before each compaction, and notices a session that writes no transcript. */
export function protectTranscripts({ events, messages, keepsHistory }: Run): void {
  if (!keepsHistory) return;
  let turns = 0;
  let hasGrown = false;

  async function checkGrowth({ transcript }: Session): Promise<void> {
    if (!hasGrown) await transcript.settle();
    if (hasGrown || !(await transcript.catchUp(100))) return;
    messages.tell(
      'Claude Code is writing no transcript for this session, so there is none to back up. Check whether CLAUDE_CODE_CHILD_SESSION or CLAUDE_CODE_SKIP_PROMPT_HISTORY is set.',
    );
  }

  events.on(TRANSCRIPT, {
    entered() {
      turns = 0;
      hasGrown = false;
    },
    step({ isNew }) {
      hasGrown ||= isNew;
    },
    async compacting({ session }) {
      await session.transcript.settle();
      await events.emit('snapshot', { snapshot: await session.transcript.snapshot('pre-compact'), session });
    },
    stopping: ({ session }) => ++turns === TURNS_WITHOUT_TRANSCRIPT && checkGrowth(session),
  });
}
