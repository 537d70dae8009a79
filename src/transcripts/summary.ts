import { findTranscript } from '../claude/transcript/files.ts';
import { liveRuns } from '../store/runs.ts';
import type { SavedSession } from '../store/sessions.ts';
import { readIndex } from '../store/transcript-index.ts';
import { explain, hasCode } from '../system/errors.ts';
import { listFiles, totalBytes } from '../system/fs/tree.ts';
import { head } from '../system/text/plain.ts';
import { type Health, healthOf } from '../transcripts/health.ts';
import { TranscriptReader } from '../transcripts/reader.ts';

export type SessionSummary = {
  sessionId: string;
  title: string;
  cwd: string | null;
  folder: string;
  activeAt: string | null;
  savedAt: string | null;
  live: boolean;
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
  live?: Set<string | undefined>,
): Promise<SessionSummary> {
  const { sessionId } = folder;
  const summary: SessionSummary = {
    sessionId,
    title: '',
    cwd: manifest?.cwd ?? null,
    folder: folder.path,
    activeAt: manifest?.activeAt ?? null,
    savedAt: null,
    live: live ? live.has(sessionId) : (await liveRuns(sessionId)).length > 0,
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
    const { digest } = await TranscriptReader.load(folder);
    const health = await healthOf(index, (await findTranscript(sessionId))?.path);
    return {
      ...summary,
      title: head(digest.title?.text ?? digest.firstRequest?.text ?? '', 200),
      savedAt: index.savedAt ?? null,
      // The index of a live session is written only every few seconds; its copy is not behind.
      health: health === 'behind' && summary.live ? 'ok' : health,
      snapshots: index.snapshots.length,
      failedCompaction: digest.failedSummary ?? null,
    };
  } catch (error) {
    if (!hasCode(error, 'DAMAGED_FILE', 'NEWER_FORMAT')) throw error;
    return { ...summary, problem: explain(error) };
  }
}
