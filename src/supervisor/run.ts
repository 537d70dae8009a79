import type { Invocation } from '../claude/cli/arguments.ts';
import type { HookReply } from '../claude/hooks/config.ts';
import type { HookEvent } from '../claude/hooks/events.ts';
import type { Entry } from '../claude/transcript/entries.ts';
import type { TranscriptRecord } from '../claude/transcript/records.ts';
import type { SocketListener } from '../protocol/socket-listener.ts';
import type { Settings } from '../settings/schema.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import type { Logger } from '../system/log.ts';
import type { Child } from '../terminal/child.ts';
import type { Recording } from '../terminal/recording.ts';
import type { FollowedTranscript } from '../transcripts/followed-transcript.ts';
import type { Messages } from './messages.ts';

/** What the launcher hands over once Claude Code is running. */
export type Launch = {
  dir: string;
  startedAt: string;
  cwd: string;
  settings: Settings;
  /** Whether `--backup-dir` was given. Without it, a resumed session stays in the folder that it has. */
  hasChosenBackupDir: boolean;
  program: string;
  version: string | undefined;
  invocation: Invocation;
  /** The session that Claude Code will open, where that is known beforehand. */
  sessionId: string | undefined;
  forkOf: string | undefined;
  hooksOffBy: string | undefined;
  moduleReportsTools: boolean;
  child: Child;
  listener: SocketListener;
  recording: Recording | undefined;
  /** Lines printed before the launch, which Claude Code's screen may have covered. */
  notices: string[];
};

export type Run = Launch & { id: string; log: Logger; messages: Messages };

export type Session = {
  id: string;
  folder: SessionFolder;
  /** The folder that the session began in. */
  cwd: string;
  transcript: FollowedTranscript;
};

/** One thing that the supervisor looks after. Every call is guarded, so a part may throw. */
export type Part = {
  /** Completes "Not protected: …". */
  protects: string;
  /** The run has entered a session: at its start, after `/clear`, after `/resume`. */
  enter?(session: Session): Promise<void>;
  /** A hook fired, and Claude Code waits for the answer. */
  onHook?(event: HookEvent, session: Session): Promise<HookReply | undefined>;
  /** A line of the main transcript was read for the first time. `isNew` is false for one written before this run. */
  read?(entries: Entry[], line: { record: TranscriptRecord; isNew: boolean }, session: Session): void;
  /** The run leaves a session: for another, or with `isLast` because Claude Code has ended. */
  leave?(session: Session, isLast: boolean): Promise<void>;
};
