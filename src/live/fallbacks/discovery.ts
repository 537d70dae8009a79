import { sessionOpenIn } from '../../claude/cli/open-sessions.ts';
import { findTranscript, listTranscripts, projectDirFor } from '../../claude/transcript/files.ts';
import { firstMessageIn } from '../../claude/transcript/steps.ts';
import { liveRuns } from '../../store/runs.ts';
import { ifExists } from '../../system/errors.ts';
import { BEAT_MS, repeat } from '../../system/repeat.ts';
import { TRANSCRIPT } from '../../transcripts/health.ts';
import type { Sources } from '../sources.ts';

/** Finds the run's session for as long as no hook has named it. Returns the function that takes a last look. */
export function discoverSessions(sources: Sources): () => Promise<void> {
  const { run, sessions, hookListeners } = sources;
  // A hook is what starts the supervisor of a background session.
  let isWanted = !run.isAlone;
  let isResuming = run.invocation.opens.kind !== 'new';
  const look = async (): Promise<void> => {
    await run.messages.guard(TRANSCRIPT, async () => {
      if (!isWanted) return;
      const pid = (await run.claude.identity)?.pid;
      const sessionId = (pid && (await sessionOpenIn(pid))) || (await newestUnclaimed(sources));
      // Until a resume has found its session, Claude Code notes a new one, which it never uses.
      if (!sessionId || (isResuming && !(await findTranscript(sessionId)))) return;
      isResuming = false;
      // A hook that came while we were looking knows better.
      if (isWanted) await sessions.follow({ sessionId }, true);
    });
  };
  const stopLooking = repeat(BEAT_MS, look);
  const stop = (): void => {
    isWanted = false;
    stopLooking();
  };
  if (!isWanted) stop();
  hookListeners.push(stop);
  return () => look().then(stop);
}

/** Old versions leave no note of their session, so it is the one here that was written to last and is no other run's. */
async function newestUnclaimed({ run, sessions }: Sources): Promise<string | undefined> {
  const { current } = sessions;
  if (current && !current.transcript.exists) return undefined;
  const claimed = (await liveRuns()).filter(({ runId }) => runId !== run.id).map(({ sessionId }) => sessionId);
  const written = (await listTranscripts(projectDirFor(run.cwd))).filter(
    ({ modifiedAt }) => modifiedAt >= Date.parse(run.startedAt),
  );
  // On a resume they also write a file with no message in it, for a session that they never use.
  for (const { sessionId, path } of written)
    if (!claimed.includes(sessionId) && (await ifExists(firstMessageIn(path)))) return sessionId;
  return undefined;
}
