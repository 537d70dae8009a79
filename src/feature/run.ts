import type { Invocation } from '../claude/cli/arguments.ts';
import type { EarlierUse } from '../claude/cli/print-result.ts';
import type { Digest } from '../claude/transcript/digest.ts';
import type { Answers } from '../protocol/server.ts';
import type { Settings } from '../settings/schema.ts';
import type { Launch } from '../store/launches.ts';
import type { RunFiles } from '../store/run-dir.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import type { Snapshot } from '../store/transcript-index.ts';
import type { Logger } from '../system/log.ts';
import type { EarlyEnd, Exit } from '../system/process/exit.ts';
import type { ProcessIdentity } from '../system/process/identity.ts';
import type { EventBus } from './events.ts';
import type { Live } from './live.ts';
import type { Messages } from './messages.ts';

/** What was decided when Claude Code was started. */
export type RunFacts = {
  startedAt: string;
  cwd: string;
  settings: Settings;
  /** Whether `--backup-dir` was given. Without it, a resumed session stays in the folder that it has. */
  hasChosenBackupDir: boolean;
  /** Our own flags, as they were given. */
  ownArguments: string[];
  /** The user's arguments for Claude Code. Undefined if our launcher did not start it. */
  args?: string[];
  program: string;
  version: string | undefined;
  invocation: Invocation;
  /** False if the user has asked Claude Code to keep no history. Nothing of the session may then outlast the run. */
  keepsHistory: boolean;
  /** The session that Claude Code will open, where that is known beforehand. */
  sessionId: string | undefined;
  forkOf: string | undefined;
  /** The session has come from the replica without its uncommitted files, and the user was told this about them. */
  filesOffer?: string;
  hooksOffBy: string | undefined;
  moduleReportsTools: boolean;
  /** How long Claude Code is to wait out an overload or a limit, where `keepGoing` asks for that. */
  retryWaitMs?: string;
  /** Claude Code has loaded the shared copy of the plugin that `enable` links to, and not one made for this run. */
  usesSharedPlugin?: boolean;
  /** Not started by our launcher, so the supervisor is a process of its own. */
  isAlone?: boolean;
  /** A session of Claude Code's daemon. */
  isBackground?: boolean;
  /** Set if this process takes the place of one that died. */
  restart?: { cause: string; notes: string[]; launch: Launch };
};

/** What the plugin carries from a launch to the sessions that come of it. */
export type LaunchFacts = Pick<
  RunFacts,
  'settings' | 'program' | 'version' | 'hasChosenBackupDir' | 'moduleReportsTools' | 'retryWaitMs'
>;

/** The process that a supervisor protects, which need not be its child. */
export type ClaudeProcess = {
  /** Undefined if it ended before it could be identified. */
  identity: Promise<ProcessIdentity | undefined>;
  /** Undefined where we are not its parent. */
  ended: Promise<Exit | undefined>;
  /** The last signal that we passed on or sent. */
  sentSignal?(): NodeJS.Signals | undefined;
  /** Ends it cleanly. */
  quit(): void;
  /** Interrupts a -p run that has nothing left to do but wait. */
  endEarly?(ending: EarlyEnd): void;
  /** Under -p, has what earlier processes of this run used added to the result that this one prints. */
  addToResult?(use: Partial<EarlierUse>): void;
  /** Set for a run that outlives its terminal. */
  presence?: { readonly isUnseen: boolean; onChange(listener: () => void): void };
};

/** All that a feature is given. */
export type Run = RunFacts & {
  id: string;
  claude: ClaudeProcess;
  files: RunFiles;
  live: Live;
  events: EventBus;
  /** Each feature adds the messages that it answers. */
  answers: Answers;
  messages: Messages;
  log: Logger;
};

/** A run before anything observes it. */
export type BareRun = Omit<Run, 'live'>;

export type Session = {
  id: string;
  folder: SessionFolder;
  /** The folder that the session began in. */
  cwd: string;
  transcript: LiveTranscript;
};

export type LiveTranscript = {
  readonly path: string;
  readonly exists: boolean;
  readonly contextTokens: number;
  /** What this run's branch amounts to. `isWhole` is false if there was too much to read in time. */
  digest(): Promise<Digest & { isWhole: boolean }>;
  /** Whether a record is on this run's branch, as far as the transcript has been read. */
  isLive(recordId: string): boolean;
  /** False if there was too much to read in time. */
  catchUp(limitMs?: number): Promise<boolean>;
  /** The transcript lags the hooks: waits until every tool call in it has its result and the file is still. */
  settle(): Promise<void>;
  copy(): Promise<void>;
  snapshot(reason: string): Promise<Snapshot | undefined>;
};
