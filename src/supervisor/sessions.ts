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

const MOVE_MS = 1000;

type Followed = Session & { transcript: FollowedTranscript };

/** Which session the run is in. It changes with `/clear` and `/resume`. */
export class Sessions implements SessionFollower {
  current: Followed | undefined;
  private previous: Followed | undefined;
  private readonly withLock = pLimit(1);
  private origin: { of: string; id: string } | undefined;
  /** The current session goes on in the background, and this process is at most its viewer. */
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

  /** Whether this session is one that was moved here. Entering it then links the two. */
  async findOrigin({ sessionId }: Sighting): Promise<boolean> {
    return waitUntil(
      async () => {
        const id = await findMovedFrom(sessionId);
        this.origin = id ? { of: sessionId, id } : undefined;
        return id !== undefined;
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

  private switchTo(sighting: Sighting, isStart: boolean): Promise<Followed> {
    return this.withLock(async () => {
      const { current, previous, run } = this;
      if (current?.id === sighting.sessionId) return current;
      // Old versions announce a fork under the id of its original.
      if (current && !previous && sighting.sessionId === run.forkOf && !current.transcript.exists) return current;
      // A late hook of the session that was just left does not lead back to it.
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
    const { origin } = this;
    if (origin?.of !== folder.sessionId) return;
    await updateManifest(folder, (manifest) => void Object.assign(manifest, { movedFrom: origin.id }));
    await updateManifest(
      await folderFor(folder.backupDir, origin.id),
      (manifest) => void Object.assign(manifest, { movedTo: folder.sessionId }),
    );
  }

  private async enter({ sessionId: id, transcriptPath, cwd = this.run.cwd }: Sighting): Promise<Followed> {
    const { run } = this;
    const { messages, settings } = run;
    const guard = <T>(work: () => Promise<T>): Promise<T | undefined> => messages.guard(TRANSCRIPT, work);
    const keepsItsFolder = run.keepsHistory && !run.hasChosenBackupDir;
    const known = keepsItsFolder ? await guard(() => folderFor(settings.backupDir, id)) : undefined;
    // Without history, checkpoints and briefs still work, from a folder that is removed with the run.
    const folder = known ?? sessionFolder(run.keepsHistory ? settings.backupDir : run.files.dir, id);
    const publish = (anchor?: string): unknown =>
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
      onAnchor: publish,
    });
    const session: Followed = { id, folder, cwd: run.cwd, transcript };
    this.current = session;
    this.hasMoved = false;
    run.log.info({ sessionId: id, folder: folder.path }, 'entered a session');
    publish();
    if (run.keepsHistory) {
      await guard(() => noteActivity(session, cwd));
      await guard(() => this.linkToOrigin(folder));
      await guard(async () => {
        // A folder of a newer format is left untouched.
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
    // A start that fails, such as a resume of what was purged, can still have named the session.
    if (transcript.exists) manifest.purgedAt = undefined;
  });
}
