import { findTranscript } from '../claude/transcript/files.ts';
import { statusOf } from '../protocol/client.ts';
import { readHeadline } from '../store/derived-files.ts';
import type { RunRecord } from '../store/runs.ts';
import type { SavedSession } from '../store/sessions.ts';
import { readIndex } from '../store/transcript-index.ts';
import { explain, hasCode } from '../system/errors.ts';
import { listFiles, totalBytes } from '../system/fs/tree.ts';
import { type Health, healthOf } from '../transcripts/health.ts';
import { TRANSCRIPT } from './health.ts';

export type SessionSummary = {
  sessionId: string;
  title: string;
  cwd: string | null;
  folder: string;
  activeAt: string | null;
  savedAt: string | null;
  live: boolean;
  /** It goes on with no terminal attached. */
  unseen: boolean;
  health: Health | 'unreadable';
  /** Why the backup is unreadable. */
  problem: string | null;
  /** Of the whole folder. */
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
): Promise<SessionSummary> {
  const { sessionId } = folder;
  const status = run && (await statusOf(run));
  const summary: SessionSummary = {
    sessionId,
    title: '',
    cwd: manifest?.cwd ?? null,
    folder: folder.path,
    activeAt: manifest?.activeAt ?? null,
    savedAt: null,
    live: run !== undefined,
    unseen: status?.isUnseen ?? false,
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
    const index = await readIndex(folder);
    const { title, failedSummary } = await readHeadline(folder);
    const health = await healthOf(folder, index, (await findTranscript(sessionId))?.path);
    return {
      ...summary,
      title,
      savedAt: index.savedAt ?? null,
      // The index of a live session is written only every few seconds; its copy is not behind.
      health: health === 'behind' && status && !status.faults?.[TRANSCRIPT] ? 'ok' : health,
      snapshots: index.snapshots.length,
      failedCompaction: failedSummary ?? null,
    };
  } catch (error) {
    if (!hasCode(error, 'DAMAGED_FILE', 'NEWER_FORMAT')) throw error;
    return { ...summary, problem: explain(error) };
  }
}
