import { join } from 'node:path';
import pLimit from 'p-limit';
import type { HookEvent } from '../claude/hooks/events.ts';
import { findTranscript, projectDirFor } from '../claude/transcript/files.ts';
import { readManifest, updateManifest } from '../store/manifest.ts';
import { publishSessionId } from '../store/run-dir.ts';
import { publishRunSession } from '../store/run-session.ts';
import { recordRun } from '../store/runs.ts';
import { type SessionFolder, sessionFolder } from '../store/session-folder.ts';
import { folderFor } from '../store/sessions.ts';
import { identify, identifySelf } from '../system/process/identity.ts';
import { FollowedTranscript, TRANSCRIPT } from '../transcripts/followed-transcript.ts';
import { TranscriptReader } from '../transcripts/reader.ts';
import type { Part, Run, Session } from './run.ts';

type Sighting = Pick<HookEvent, 'sessionId'> & Partial<Pick<HookEvent, 'transcriptPath' | 'cwd'>>;

/** Which session the run is in. It changes with `/clear` and `/resume`. */
export class Sessions {
  current: Session | undefined;
  /** The one before it. */
  previous: Session | undefined;
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly run: Run,
    private readonly parts: () => Part[],
  ) {}

  /** Follows Claude Code to the session that it names. A straggler from the session just left does not lead back. */
  follow(sighting: Sighting, isStart: boolean): Promise<Session> {
    return this.inTurn(async () => {
      const { current } = this;
      if (current?.id === sighting.sessionId) {
        // Old versions go on reporting the former path of a transcript that has moved.
        if (sighting.transcriptPath && !current.transcript.exists)
          current.transcript.source.transcriptPath = sighting.transcriptPath;
        return current;
      }
      // Old versions announce a fork under the id of its original.
      if (current && !this.previous && sighting.sessionId === this.run.forkOf && !current.transcript.exists)
        return current;
      if (current && !isStart && this.previous?.id === sighting.sessionId) return current;
      await this.run.messages.guard('CLAUDE_SESSION_ID', () => publishSessionId(this.run.dir, sighting.sessionId));
      await this.leave(false);
      return this.enter(sighting);
    });
  }

  finish(): Promise<void> {
    return this.inTurn(() => this.leave(true));
  }

  private async enter({ sessionId: id, transcriptPath, cwd = this.run.cwd }: Sighting): Promise<Session> {
    const { run } = this;
    const { messages, settings } = run;
    const guard = <T>(work: () => Promise<T>): Promise<T | undefined> => messages.guard(TRANSCRIPT, work);
    const known = run.hasChosenBackupDir ? undefined : await guard(() => folderFor(settings.backupDir, id));
    const folder = known ?? sessionFolder(settings.backupDir, id);
    const path =
      transcriptPath ?? (await guard(() => findTranscript(id)))?.path ?? join(projectDirFor(cwd), `${id}.jsonl`);
    const reader = (await guard(() => TranscriptReader.load(folder))) ?? TranscriptReader.fresh(folder);
    const transcript = new FollowedTranscript({
      folder,
      path,
      reader,
      messages,
      onEntries: (entries, record) => {
        const line = { record, isNew: (record.timestamp ?? '') >= run.startedAt };
        for (const part of this.parts()) void messages.guard(part.protects, () => part.read?.(entries, line, session));
      },
    });
    const session: Session = { id, folder, cwd: run.cwd, transcript };
    this.current = session;
    run.log.info({ sessionId: id, folder: folder.path }, 'entered a session');
    await guard(() =>
      publishRunSession(run.dir, {
        sessionId: id,
        backupDir: folder.backupDir,
        cwd: run.cwd,
        markers: settings.markers,
      }),
    );
    await guard(() => this.record(id));
    if (run.invocation.persistsSession) {
      await guard(() => noteActivity(folder, cwd));
      await guard(async () => {
        // A folder of a newer format is left untouched.
        await readManifest(folder);
        run.recording?.writeTo(folder.terminal, (error) => messages.fault('the recording', error));
      });
      if (transcript.exists && (id !== run.sessionId || run.invocation.opens.kind === 'resume'))
        void transcript.snapshot('pre-resume');
      transcript.start();
    }
    for (const part of this.parts()) await messages.guard(part.protects, () => part.enter?.(session));
    return session;
  }

  private async leave(isLast: boolean): Promise<void> {
    const { current: session, run } = this;
    if (!session) return;
    if (run.invocation.persistsSession) {
      // Claude Code is still running, and may not have written the old session's last rows.
      if (!isLast) await session.transcript.settle();
      await session.transcript.close();
      await run.messages.guard(TRANSCRIPT, () => noteActivity(session.folder, session.cwd));
    }
    for (const part of this.parts()) await run.messages.guard(part.protects, () => part.leave?.(session, isLast));
    this.previous = session;
  }

  private async record(sessionId: string): Promise<void> {
    const { id: runId, dir, cwd, startedAt, child } = this.run;
    const pid = await child.pid;
    await recordRun({
      runId,
      dir,
      cwd,
      startedAt,
      sessionId,
      supervisor: identifySelf(),
      claude: pid ? identify(pid) : undefined,
    });
  }
}

function noteActivity(folder: SessionFolder, cwd: string): Promise<unknown> {
  return updateManifest(folder, (manifest) => {
    manifest.cwd ??= cwd;
    manifest.activeAt = new Date().toISOString();
  });
}
