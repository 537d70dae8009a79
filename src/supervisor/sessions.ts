import pLimit from 'p-limit';
import { findTranscript, transcriptPathFor } from '../claude/transcript/files.ts';
import { findMovedFrom } from '../claude/transcript/moves.ts';
import { SINCE, versionHas } from '../claude/versions.ts';
import type { BareRun, Session } from '../feature/run.ts';
import type { SessionFollower, Sighting } from '../live/session-follower.ts';
import { FollowedTranscript } from '../mirroring/followed-transcript.ts';
import { rememberBackupDir } from '../store/known-dirs.ts';
import { readManifest, updateManifest } from '../store/manifest.ts';
import { publishRunSession } from '../store/run-session.ts';
import { recordRun } from '../store/runs.ts';
import { type SessionFolder, sessionFolder } from '../store/session-folder.ts';
import { folderFor } from '../store/sessions.ts';
import { TranscriptReader } from '../store/transcript-reader.ts';
import { identifySelf } from '../system/process/identity.ts';
import { waitUntil } from '../system/time.ts';
import type { Recording } from '../terminal/recording.ts';
import { TRANSCRIPT } from '../transcripts/health.ts';

export const LIVE_SESSIONS = 'the list of live sessions';

/** How long we wait for the transcript to show that a session has moved to the background. */
const MOVE_MS = 1000;

type FollowedSession = Session & { transcript: FollowedTranscript };

/** Tracks which session Claude Code is in, which changes with `/clear` and `/resume`, and mirrors that session's transcript. */
export class Sessions implements SessionFollower {
  current: FollowedSession | undefined;
  private previous: FollowedSession | undefined;
  private readonly withLock = pLimit(1);
  /** The ids that a session had before and after it was moved to this background process. */
  private move: { from: string; to: string } | undefined;
  /** True once the current session has moved to a background process, which has a supervisor of its own. */
  private hasMoved = false;

  constructor(
    private readonly run: BareRun,
    private readonly recording: Recording | undefined,
    private readonly hasOpenCalls: () => boolean,
  ) {
    run.events.on(LIVE_SESSIONS, {
      step: async ({ step, isNew, session }) => {
        const move = step.entries.find((entry) => entry.kind === 'moved');
        if (!move || !isNew) return;
        this.hasMoved = true;
        run.messages.later(LIVE_SESSIONS, () => this.noteMove(session, move.sessionId));
        await run.events.emit('moved', { session });
      },
      // Claude Code records a move just before it ends the session.
      sessionEnding: ({ session }) => session.transcript.catchUp(MOVE_MS),
      prompted: ({ request }) => this.current?.transcript.branch.expectPrompt(request),
      compacting: () => this.current?.transcript.branch.expectCompaction(),
    });
  }

  /** Whether this session was moved here from a terminal. If so, its folder and the original's are linked when we enter it. */
  async findOrigin({ sessionId }: Sighting): Promise<boolean> {
    return waitUntil(
      async () => {
        const from = await findMovedFrom(sessionId);
        this.move = from ? { from, to: sessionId } : undefined;
        return from !== undefined;
      },
      MOVE_MS,
      100,
    );
  }

  async follow(sighting: Sighting, isStart: boolean): Promise<Session> {
    const session = await this.switchTo(sighting, isStart);
    if (session.id === sighting.sessionId && sighting.transcriptPath)
      session.transcript.notePath(sighting.transcriptPath);
    return session;
  }

  private switchTo(sighting: Sighting, isStart: boolean): Promise<FollowedSession> {
    return this.withLock(async () => {
      const { current, previous, run } = this;
      if (current?.id === sighting.sessionId) return current;
      // Old versions announce a fork under the id of its original.
      if (current && !previous && sighting.sessionId === run.forkOf && !current.transcript.exists) return current;
      // A hook from the previous session can arrive late, and must not make us switch back.
      if (current && !isStart && previous?.id === sighting.sessionId) return current;
      await run.messages.guard('CLAUDE_SESSION_ID', () => run.files.publish('session-id', `${sighting.sessionId}\n`));
      await this.leave(false);
      return this.enter(sighting);
    });
  }

  finish(): Promise<void> {
    return this.withLock(() => this.leave(true));
  }

  /** Notes in the state folder that the session is live, and where its backup is. */
  async record(): Promise<void> {
    const { id: runId, files, cwd, startedAt, claude, keepsHistory } = this.run;
    const { current } = this;
    if (!current) return;
    await recordRun({
      runId,
      dir: files.dir,
      cwd,
      startedAt,
      sessionId: this.hasMoved ? undefined : current.id,
      isBackground: this.run.isBackground,
      isJoinable: claude.presence && true,
      supervisor: identifySelf(),
      claude: await claude.identity,
    });
    if (keepsHistory) await rememberBackupDir(current.folder.backupDir);
  }

  private async noteMove({ folder }: Session, movedTo: string): Promise<void> {
    await this.record();
    await updateManifest(folder, (manifest) => void Object.assign(manifest, { movedTo }));
    const { version, hooksOffBy, messages } = this.run;
    if (hooksOffBy || !versionHas(version, 'backgroundSessions'))
      messages.tell(
        `This session has moved to the background, and is not protected there. That needs our hooks, and Claude Code ${SINCE.backgroundSessions} or later.`,
        { alsoAtExit: true },
      );
  }

  private async linkToOrigin(folder: SessionFolder): Promise<void> {
    const { move } = this;
    if (move?.to !== folder.sessionId) return;
    await updateManifest(folder, (manifest) => void Object.assign(manifest, { movedFrom: move.from }));
    await updateManifest(
      await folderFor(folder.backupDir, move.from),
      (manifest) => void Object.assign(manifest, { movedTo: folder.sessionId }),
    );
  }

  private async enter({ sessionId: id, transcriptPath, cwd = this.run.cwd }: Sighting): Promise<FollowedSession> {
    const { run } = this;
    const { messages, settings } = run;
    const guard = <T>(work: () => Promise<T>): Promise<T | undefined> => messages.guard(TRANSCRIPT, work);
    const mayUseEarlierFolder = run.keepsHistory && !run.hasChosenBackupDir;
    const earlierFolder = mayUseEarlierFolder ? await guard(() => folderFor(settings.backupDir, id)) : undefined;
    // Without history, checkpoints and briefs still work, from a folder that is removed with the run.
    const folder = earlierFolder ?? sessionFolder(run.keepsHistory ? settings.backupDir : run.files.dir, id);
    const publishForTools = (anchor?: string): unknown =>
      messages.guard(
        "the agent's tools",
        () =>
          this.current === session &&
          publishRunSession(run.files, {
            sessionId: id,
            backupDir: folder.backupDir,
            cwd: run.cwd,
            markers: settings.markers,
            anchor,
          }),
      );
    const transcript = new FollowedTranscript({
      folder,
      path: transcriptPath ?? (await guard(() => findTranscript(id)))?.path ?? transcriptPathFor(cwd, id),
      reader: (await guard(() => TranscriptReader.load(folder))) ?? TranscriptReader.fresh(folder),
      messages,
      hasOpenCalls: this.hasOpenCalls,
      onStep: (step) =>
        (step.entries.length > 0 || step.isMessage) &&
        run.events.emit('step', { step, session, isNew: (step.at ?? '') >= run.startedAt }),
      onAnchor: publishForTools,
    });
    const session: FollowedSession = { id, folder, cwd: run.cwd, transcript };
    this.current = session;
    this.hasMoved = false;
    run.log.info({ sessionId: id, folder: folder.path }, 'entered a session');
    publishForTools();
    if (run.keepsHistory) {
      await guard(() => noteActivity(session, cwd));
      await guard(() => this.linkToOrigin(folder));
      await guard(async () => {
        // This throws if a newer release wrote the folder, so that we add no recording to it.
        await readManifest(folder);
        this.recording?.writeTo(
          folder.terminal,
          (error) => messages.fault('the recording', error),
          () => messages.succeeded('the recording'),
        );
      });
      if (transcript.exists && (id !== run.sessionId || run.invocation.opens.kind === 'resume'))
        void transcript.snapshot('pre-resume');
      transcript.start();
    }
    await messages.guard(LIVE_SESSIONS, () => this.record());
    await run.events.emit('entered', { session, previous: this.previous });
    return session;
  }

  private async leave(isLast: boolean): Promise<void> {
    const { current: session, run } = this;
    if (!session) return;
    if (run.keepsHistory) {
      // Claude Code is still running, and may not have written the old session's last rows.
      if (!isLast) await session.transcript.settle();
      await session.transcript.close();
      await run.messages.guard(TRANSCRIPT, () => noteActivity(session, session.cwd));
    }
    await run.events.emit('left', { session, isLast });
    this.previous = session;
  }
}

function noteActivity({ folder, transcript }: Session, cwd: string): Promise<unknown> {
  return updateManifest(folder, (manifest) => {
    manifest.cwd ??= cwd;
    manifest.activeAt = new Date().toISOString();
    // A failed resume of a purged session also gets here, so only a transcript proves that the session is back.
    if (transcript.exists) manifest.purgedAt = undefined;
  });
}
