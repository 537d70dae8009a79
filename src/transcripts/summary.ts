import type { OpenSession } from '../claude/cli/open-sessions.ts';
import { findTranscript } from '../claude/transcript/files.ts';
import { statusOf } from '../protocol/client.ts';
import type { ActivityState, LiveStatus } from '../protocol/messages.ts';
import { readHeadline } from '../store/headline.ts';
import type { Manifest } from '../store/manifest.ts';
import type { RunRecord } from '../store/runs.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import type { SavedSession } from '../store/sessions.ts';
import { findSavedSession } from '../store/sessions.ts';
import { previousPartOf } from '../store/work.ts';
import { explain, hasCode } from '../system/errors.ts';
import { listFiles, totalBytes } from '../system/fs/tree.ts';
import { type Health, healthOf, needsRestore, TRANSCRIPT } from './health.ts';
import { readOrRebuildIndex } from './rebuild-index.ts';

export type SessionState = ActivityState | 'ended';

export type SessionSummary = {
  sessionId: string;
  title: string;
  cwd: string | null;
  folder: string;
  activeAt: string | null;
  savedAt: string | null;
  live: boolean;
  /** True if the session is running with no terminal attached. */
  unseen: boolean;
  /** True if it runs in Claude Code's background, or in a pane that the launcher did not start. */
  background: boolean;
  state: SessionState;
  /** The sessions of this piece of work, oldest first: a move or the agent's own clear starts a new one. */
  parts: string[];
  /** `unprotected` means that the session is running and nothing saves it, and `purged` that the user deleted it. */
  health: Health | 'unreadable' | 'unprotected' | 'purged';
  /** Why the backup is unreadable. */
  problem: string | null;
  /** The size of the whole backup folder. */
  bytes: number;
  snapshots: number;
  reports: number;
  compactionCount: number;
  /** The error that the latest compaction took for its summary. */
  failedCompaction: string | null;
};

export async function summarise(
  { folder, manifest, problem }: SavedSession,
  run: RunRecord | undefined,
  open: OpenSession | undefined,
): Promise<SessionSummary> {
  const { sessionId } = folder;
  const status = run && (await statusOf(run));
  const previous = previousPartOf(manifest);
  // After a move to the background the old process stays as a viewer, and its note still names this session.
  const isOpen = run !== undefined || (open !== undefined && !manifest?.movedTo);
  const summary: SessionSummary = {
    sessionId,
    title: '',
    cwd: manifest?.cwd ?? null,
    folder: folder.path,
    activeAt: manifest?.activeAt ?? null,
    savedAt: null,
    live: run !== undefined,
    unseen: status?.isUnseen ?? false,
    background: run?.isBackground ?? open?.isBackground ?? false,
    state: isOpen ? stateOf(status, open) : 'ended',
    parts: previous ? [previous, sessionId] : [sessionId],
    health: 'unreadable',
    problem: problem ? explain(problem) : null,
    bytes: totalBytes(await listFiles(folder.path)),
    snapshots: 0,
    reports: manifest?.tasks.length ?? 0,
    compactionCount: manifest?.compactionCount ?? 0,
    failedCompaction: null,
  };
  if (problem) return summary;
  try {
    const index = await readOrRebuildIndex(folder);
    const { title, failedSummary } = await readHeadline(folder);
    const health = await healthOf(folder, index, (await findTranscript(sessionId))?.path);
    return {
      ...summary,
      title,
      savedAt: index.savedAt ?? null,
      health:
        ((isOpen && !status) || (await isMovedWithoutBackup(folder, manifest))) && !needsRestore(health)
          ? 'unprotected'
          : healthInContext(health, status, manifest),
      snapshots: index.snapshots.length,
      failedCompaction: failedSummary ?? null,
    };
  } catch (error) {
    if (!hasCode(error, 'DAMAGED_FILE', 'NEWER_FORMAT')) throw error;
    return { ...summary, problem: explain(error) };
  }
}

function stateOf(status: LiveStatus | undefined, open: OpenSession | undefined): ActivityState {
  // Only Claude Code's own note knows of some dialogs, and of a dialog that a hook has answered.
  if (open?.state === 'needs-you') return open.state;
  return status?.activity ?? open?.state ?? 'idle';
}

/** True if the session was moved to the background, and no supervisor has started a backup of it there. */
async function isMovedWithoutBackup({ backupDir }: SessionFolder, manifest: Manifest | undefined): Promise<boolean> {
  return manifest?.movedTo !== undefined && (await findSavedSession(backupDir, manifest.movedTo)).length === 0;
}

function healthInContext(
  health: Health,
  status: LiveStatus | undefined,
  manifest: Manifest | undefined,
): SessionSummary['health'] {
  if (health === 'missing' && manifest?.purgedAt) return 'purged';
  if (!status || needsRestore(health)) return health;
  if (status.faults?.[TRANSCRIPT]) return health === 'ok' ? 'unprotected' : health;
  // The index of a live session is written only every few seconds; its copy is not behind. A session that was moved
  // has no file of its own before its next prompt.
  return health === 'behind' || (health === 'empty' && manifest?.movedFrom) ? 'ok' : health;
}

/** One row for the parts of a piece of work, which come oldest first. */
export function joinParts(parts: [SessionSummary, ...SessionSummary[]]): SessionSummary {
  const last = parts.at(-1) ?? parts[0];
  const sum = (field: 'bytes' | 'snapshots' | 'reports' | 'compactionCount'): number =>
    parts.reduce((total, part) => total + part[field], 0);
  const lastWritten = parts.findLast(({ health }) => health !== 'empty') ?? last;
  const lost = parts.findLast(({ health }) => needsRestore(health));
  return {
    ...last,
    title: parts.find(({ title }) => title)?.title ?? '',
    parts: parts.map(({ sessionId }) => sessionId),
    health: lastWritten.health === 'unprotected' ? lastWritten.health : (lost ?? lastWritten).health,
    bytes: sum('bytes'),
    snapshots: sum('snapshots'),
    reports: sum('reports'),
    compactionCount: sum('compactionCount'),
  };
}
