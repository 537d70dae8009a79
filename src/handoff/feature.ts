import type { ResetRequest } from '../feature/events.ts';
import type { Run, Session } from '../feature/run.ts';
import { readManifest, updateManifest } from '../store/manifest.ts';
import { folderFor } from '../store/sessions.ts';
import { digestOfSession } from '../store/transcript-reader.ts';
import { explain } from '../system/errors.ts';
import { head } from '../system/text/plain.ts';
import { briefAfterCompactions } from './after-compaction.ts';
import { callUser } from './call-user.ts';
import { inheritCheckpoint, readCheckpoint } from './checkpoint.ts';
import { BRIEF_LIMIT, isConfined, offerBrief, offerFreshStart, THE_BRIEF } from './offer.ts';
import { noticeOfUnfinishedWork } from './unfinished.ts';
import { callUserHook } from './user-hook-payload.ts';

/** Gives the agent a brief whenever a context begins, and runs the user's hooks around a compaction or a clear. */
export function giveBriefs(run: Run): void {
  const { events, messages, settings } = run;
  /** The session that this process had open before the present one. */
  let previous: Session | undefined;
  /** The agent's request for a compaction or a clear, while it is being carried out. */
  let request: ResetRequest | undefined;

  async function afterClear(session: Session): Promise<void> {
    const clearedByAgent = request?.clear === true;
    const preserve = request?.preserve;
    const cleared = previous && { ...previous, digest: await previous.transcript.digest() };
    await messages.guard(THE_BRIEF, async () => {
      if (!cleared) return;
      await updateManifest(
        session.folder,
        (manifest) => void Object.assign(manifest, { clearedFrom: cleared.id, clearedByAgent }),
      );
      if (clearedByAgent) await inheritCheckpoint(session.folder, await readCheckpoint(cleared.folder, cleared.digest));
    });
    const facts = { trigger: clearedByAgent ? 'agent' : 'manual', summary: '' };
    const hookText = await callUserHook(run, 'post-context-clear', session, facts, previous);
    if (clearedByAgent)
      return void (await offerBrief(run, session, {
        occasion: 'after the clear that the agent asked for',
        preserve,
        hookText,
      }));
    const pointer =
      !isConfined(run) &&
      cleared?.digest.requests.length &&
      `The conversation before /clear is saved in ${cleared.folder.path}. The recall tool searches it.`;
    offerFreshStart(run, session, head([pointer, hookText].filter(Boolean).join('\n'), BRIEF_LIMIT / 2));
  }

  async function afterResume(session: Session): Promise<void> {
    const { forkOf, restart } = run;
    await messages.guard(THE_BRIEF, async () => {
      const originalId = (previous ? undefined : forkOf) ?? (await readManifest(session.folder))?.movedFrom;
      if (!originalId) return;
      const original = await folderFor(settings.backupDir, originalId);
      await inheritCheckpoint(session.folder, await readCheckpoint(original, await digestOfSession(original)));
    });
    const notes =
      restart && !previous ? [`Claude Code ${restart.cause}, and was started again.`, ...restart.notes] : [];
    await offerBrief(run, session, { occasion: 'on resuming this session', notes });
  }

  async function atStartup(session: Session): Promise<void> {
    const unfinished = isConfined(run)
      ? undefined
      : await messages.guard(THE_BRIEF, () => noticeOfUnfinishedWork(session.folder, session.cwd));
    offerFreshStart(run, session, unfinished);
  }

  briefAfterCompactions(run, () => request);
  events.on(THE_BRIEF, {
    entered(entry) {
      previous = entry.previous;
    },
    reset(reset) {
      request = reset.request;
    },
    briefDue({ source, session }) {
      if (source === 'startup') return atStartup(session);
      if (source === 'clear') return afterClear(session);
      return source === 'compact' ? undefined : afterResume(session);
    },
    needsUser: (call) =>
      callUser(call, settings).catch((error: unknown) => messages.tell(explain(error), { alsoAtExit: true })),
  });
}
