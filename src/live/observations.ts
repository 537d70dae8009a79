import type { ApiError } from '../claude/transcript/api-errors.ts';
import type { SettingChange } from '../claude/transcript/setting-changes.ts';
import type { OpenCall, Trigger } from '../feature/live.ts';

/** What our module inside Claude Code reports. */
type FromModule =
  | { kind: 'module-loaded' }
  | { kind: 'turn-started' }
  | { kind: 'turn-completed'; outcome: 'answered' | 'aborted' | 'failed' }
  | { kind: 'model'; model: string }
  | { kind: 'cost'; usd: number };

/** The file in which Claude Code publishes its own state. */
type FromNote = { kind: 'note'; status: string; waitingFor?: string; folder?: string };

type FromHooks =
  /** Every hook of the main conversation gives this, besides what is particular to it. */
  | { kind: 'hook'; permissionMode?: string }
  | { kind: 'context-started'; isCompaction: boolean }
  /** `isRequest` is false for a notice, or a prompt of ours. */
  | { kind: 'prompt'; isRequest: boolean }
  /** The agent wants to stop. A Stop hook of the user's may still send it back. */
  | { kind: 'stopping'; error?: ApiError; wasSentBack: boolean; scheduledJobs: number }
  | { kind: 'dialog-opened'; call?: OpenCall }
  | { kind: 'call-ended' }
  | { kind: 'compaction-started'; trigger: Trigger }
  | { kind: 'summary-made'; summary?: string };

type FromTranscript =
  | { kind: 'request' }
  | { kind: 'prompt-blocked' }
  | { kind: 'reply'; isFinal: boolean }
  | { kind: 'call'; id: string; call: OpenCall }
  | { kind: 'result'; id: string }
  | { kind: 'api-error'; error: ApiError }
  | { kind: 'interruption' }
  | { kind: 'sent-back' }
  | { kind: 'turn-over' }
  | { kind: 'queued'; text: string }
  | { kind: 'queue-emptied' }
  | SettingChange
  | { kind: 'summary'; summary: string; error?: string };

type FromKeys = { kind: 'key'; key: 'escape' | 'choice' | 'back-tab' };

type FromAnywhere =
  | { kind: 'session-opened'; sessionId: string }
  | { kind: 'session-left' }
  | { kind: 'subagents'; running: string[] }
  | { kind: 'compaction-failed'; error: string };

export type Sign = FromModule | FromNote | FromHooks | FromTranscript | FromKeys | FromAnywhere;

/**
 * One thing that was seen, and when it happened. The module, the note and the transcript give their own times.
 * A hook has the time of its arrival, which is just as good, since Claude Code waits for the answer.
 */
export type Observation = Sign & { at: number };
