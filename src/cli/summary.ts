import { findTranscript } from '../claude/transcript-files.ts';
import { liveRuns } from '../store/runs.ts';
import type { SavedSession } from '../store/sessions.ts';
import { listFiles, totalBytes } from '../supervisor/cleanup/own-files.ts';
import { explain, hasCode } from '../system/errors.ts';
import { head } from '../system/text.ts';
import { type Health, healthOf, needsRestore } from '../transcripts/health.ts';
import { readIndex } from '../transcripts/index-file.ts';
import { TranscriptReader } from '../transcripts/reader.ts';
import type { Style } from './output.ts';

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

export function paintHealth(text: string, health: SessionSummary['health'], style: Style): string {
  if (health === 'unreadable' || needsRestore(health)) return style.red(text);
  return (health === 'ok' ? style.green : health === 'behind' ? style.yellow : style.dim)(text);
}
