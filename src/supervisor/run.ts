import type { Entry } from '../claude/entries.ts';
import type { HookEvent } from '../claude/events.ts';
import type { Settings } from '../settings/schema.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import type { Logger } from '../system/log.ts';
import type { ProcessIdentity } from '../system/processes.ts';

/** What every part of the supervisor knows about its run. */
export type Run = {
  id: string;
  /** The run's private folder; see store/run-dir.ts. */
  dir: string;
  cwd: string;
  settings: Settings;
  log: Logger;
  claude: { process: ProcessIdentity | undefined; version: string | undefined; persistsSessions: boolean };
  /** Shows a line to the user: in Claude Code at the next chance, else after it exits. A repeated line is dropped. */
  tell(line: string): void;
  /** Runs `work`. A failure is logged, the user is told once that `what` is not protected, and the run goes on. */
  guard<T>(what: string, work: () => Promise<T>): Promise<T | undefined>;
};

export type Session = {
  id: string;
  folder: SessionFolder;
  cwd: string;
  /** Kept up to date by every hook, and by the mirror when the file moves. */
  transcriptPath: string;
};

/** One thing that the supervisor looks after. Every call is guarded, so a part may throw. */
export type Part = {
  /** Completes "… not protected", as in "Background commands are". */
  protects: string;
  /** The run has entered a session: at its start, after `/clear`, after `/resume`. */
  enter?(session: Session): Promise<void>;
  /** A hook fired. Claude Code waits for this. */
  hear?(event: HookEvent, session: Session): Promise<void>;
  /** The mirror has copied new lines of the main transcript, written during this run. */
  read?(entries: Entry[], session: Session): Promise<void>;
  /** The run is leaving a session, for another or because Claude Code has ended. */
  leave?(session: Session): Promise<void>;
  /** Claude Code has ended, and the last session has been left. */
  finish?(): Promise<void>;
};
